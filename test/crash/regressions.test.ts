/** What the power cuts and the kills have found, each at its shortest. */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Store } from '../../src/store/store.js';
import { silentLog } from '../../src/system/log.js';
import { scratch } from '../support/index.js';

test('a store whose creation was cut short by a power cut is created afresh', async () => {
  const directory = join(scratch().tmp, 'store');
  fs.mkdirSync(join(directory, 'index'), { recursive: true });
  fs.writeFileSync(join(directory, 'index/CURRENT'), 'MANIFEST-000001\n');
  fs.writeFileSync(join(directory, 'index/MANIFEST-000001'), '');
  const store = await Store.open(directory, silentLog);
  expect(store.state.branches.size).toBe(1);
  await store.close();
});

import { expect, test } from 'vitest';
import { mounted, openWorkspace } from '../support/index.js';

test('a file that a revert cloned, and that was then written to, survives packing', async () => {
  const box = await mounted('echo first >f');
  const workspace = await openWorkspace(box);
  await workspace.checkpoint({ name: 'a' });
  await box.sh('mv f g; echo other >g; echo new >f');
  await workspace.revert('a', { paths: ['f'] });
  await box.sh('echo second >>f');
  await workspace.gc();
  expect(await box.python(`report(uncached('f'))`)).toEqual(['first\nsecond\n']);
  expect((await workspace.fsck({ deep: true })).problems).toEqual([]);
});

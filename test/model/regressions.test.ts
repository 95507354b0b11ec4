/** What the random tests have found, each at its shortest. */
import { expect, test } from 'vitest';
import { mounted } from '../support/index.js';

test('a directory that was moved while unmounted can be removed through the mount', async () => {
  const box = await mounted('mkdir -p a/inner');
  await box.unmount();
  await box.sh('mv a b');
  await box.mount();
  await box.sh('rm -r b');
  await box.unmount();
  expect(await box.tree()).toEqual({});
});

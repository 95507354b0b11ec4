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

test('a mapping reaches all of a file that a rollback has made longer again', async () => {
  const box = await mounted();
  const seen = await box.python(`
    fd = create("f", b"x" * 20000)
    mapping = mmap.mmap(fd, 0)
    os.mkdir(".epochfs/checkpoints/long")
    os.ftruncate(fd, 100)
    os.system("epochfs rollback long >/dev/null")
    mapping[-1:] = b"y"
    report(mapping[-3:], uncached("f")[-3:])`);
  expect(seen).toEqual(['xxy', 'xxy']);
});

/** What the random tests have found, each at its shortest. */
import { expect, test } from 'vitest';
import { sharedServer } from '../support/index.js';

const server = sharedServer();

test('a directory that was moved while unmounted can be removed through the mount', async () => {
  const box = await server.mounted('mkdir -p a/inner');
  await box.unmount();
  await box.sh('mv a b');
  await box.mount();
  await box.sh('rm -r b');
  await box.unmount();
  expect(await box.tree()).toEqual({});
});

test.each([
  ['alone', 'pass'],
  ['while it removes another', 'create("g", b"")'],
])('a mapping reaches all of a file that a rollback has made longer again, %s', async (_, more) => {
  const box = await server.mounted();
  const seen = await box.python(`
    fd = create("f", b"x" * 20000)
    mapping = mmap.mmap(fd, 0)
    os.mkdir(".epochfs/checkpoints/long")
    os.ftruncate(fd, 100)
    ${more}
    os.system("epochfs rollback long >/dev/null")
    mapping[-1:] = b"y"
    report(mapping[-3:], uncached("f")[-3:])`);
  expect(seen).toEqual(['xxy', 'xxy']);
});

test('a stat that races a change to a directory leaves no old attributes in the cache', async () => {
  const box = await server.mounted('mkdir d');
  // On one CPU, the lookers get to use their answers only when the writer sleeps.
  const [stale] = await box.python(`
    import time
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    lookers = []
    for _ in range(3):
        lookers.append(os.fork())
        if lookers[-1] == 0:
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            while True:
                os.stat("d")
    stale = 0
    for i in range(0, 600, 2):
        os.mkdir(f"d/{i}")
        time.sleep(i % 10 / 1e5)
        os.mkdir(f"d/{i + 1}")
        time.sleep(0.001)
        stale += os.stat("d").st_nlink != i + 4
    for pid in lookers:
        os.kill(pid, 9)
    report(stale)`);
  expect(stale).toBe(0);
});

test.each(['rm a b', 'rm a', 'true'])(
  'a purged name of a hard-linked original does not come back at an unmount, after `%s`',
  async (edit) => {
    const box = await server.mounted('echo 1 >a; ln a b; ln a z');
    const left = await box.sh(`${edit}; epochfs purge -y z >/dev/null; ls`);
    await box.unmount();
    expect(await box.sh('ls')).toBe(left);
  },
);

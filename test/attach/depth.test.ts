import { expect } from 'vitest';
import { volume } from '../faults/damage.js';
import { longTest, isRoot, scratch } from '../support/index.js';
import { caughtUp } from './support.js';

const DEPTH = 5000;
/** Far fewer than the tree has levels. The server inherits it. */
const LIMIT = 'ulimit -n 400';

const grow = (top: string) => `
  os.chdir(os.environ['W']); os.mkdir('${top}'); os.chdir('${top}')
  for _ in range(${DEPTH}): os.mkdir('directory'); os.chdir('directory')
  write('f', b'${top}')`;

/** Reports how many levels there are, and what the last holds. */
const measure = (top: string) => `
  os.chdir(os.path.expandvars('${top}')); depth = 0
  while os.path.exists('directory'): os.chdir('directory'); depth += 1
  report([depth, open('f').read()])`;

longTest(
  'a tree that is nested 5,000 deep is mounted, followed, exported, unmounted and removed',
  async () => {
    const box = scratch();
    // Some disks take a millisecond to remove a directory.
    for (const path of isRoot ? [box.dir, box.tmp] : []) await volume(box, path, 1000);
    box.env.EPOCHFS_QUIET_MS = '40';
    const epochfs = (words: string) =>
      box.sh(`${LIMIT}; epochfs ${words} --json`, { cwd: '/' }).then(JSON.parse);
    await box.python(grow('first'));
    await box.python(grow('second'));
    await epochfs('mount $W');
    await box.python(grow('third'));
    await box.sh('rm -r second');
    await caughtUp(box);
    await epochfs('export live $T/out -w $W');
    expect(await epochfs('unmount $W')).toMatchObject({ bypassed: [], warnings: [] });
    const tops = ['$W/first', '$W/third', '$T/out/first', '$T/out/third'];
    expect(await box.python(tops.map(measure).join(''))).toEqual(tops.map((top) => [DEPTH, top.slice(-5)]));
    await box.sh('rm -r first');
    await epochfs('mount $W');
    expect(await box.sh('ls')).toBe('third\n');
  },
  600_000,
);

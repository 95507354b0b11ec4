import { expect, test } from 'vitest';
import { scratch } from '../support/index.js';
import { caughtUp } from './support.js';

const DEPTH = 5000;
/** Far fewer than the tree has levels. The server inherits it. */
const LIMIT = 'ulimit -n 400';

const grow = (top: string) => `
  os.chdir(os.environ['W']); os.mkdir('${top}'); os.chdir('${top}')
  for i in range(${DEPTH}): write('f', b'%d' % i); os.mkdir('directory'); os.chdir('directory')`;

/** Reports how many levels have the right file. */
const measure = (top: string) => `
  os.chdir(os.path.expandvars('${top}')); depth = 0
  while os.path.exists('f') and open('f').read() == str(depth): os.chdir('directory'); depth += 1
  report(depth)`;

test('a tree that is nested 5,000 deep is mounted, followed, exported, unmounted and removed', async () => {
  const box = scratch();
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
  expect(await box.python(tops.map(measure).join(''))).toEqual(tops.map(() => DEPTH));
  await box.sh('rm -r first');
  await epochfs('mount $W');
  expect(await box.sh('ls')).toBe('third\n');
}, 600_000);

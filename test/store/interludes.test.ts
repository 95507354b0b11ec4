/** Other branches are edited between the mutations of an application, although the journal has that as one record before them. */
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { interludesFor } from '../../dist/server/interludes.js';
import { Edit, MAIN, NO_INO, NO_SESSION, ROOT } from '../../dist/store/index.js';
import { FIRST_SEGMENT, storePath } from '../faults/damage.js';
import { mounted, openWorkspace } from '../support/index.js';
import { Direct } from './direct.mjs';
import { expectSoundStore, scratchDirectory } from './script.js';

const FILE = { mode: 0o100644, uid: 0, gid: 0, rdev: 0, target: '' };

const forkOf = (store, base) =>
  store.branches.openFork({ path: '/f', origin: MAIN, base, allowOther: false, ownsDirectory: false });

test('a fork that writes the same files and seals meanwhile ends as a replay of the journal does', async () => {
  const direct = await new Direct(join(scratchDirectory(), 'store')).start();
  const [store, paths] = [direct.door, Array.from({ length: 150 }, (_, n) => `./f${n}`)];
  for (const path of paths) direct.create(path, 0o644);
  for (const path of paths) direct.write(path, 0, 10, 'old');
  const { epoch: base } = await direct.checkpoint('base');
  const inos = paths.map((path) => direct.inoOf(path));
  const fork = forkOf(store, base);
  for (const path of paths) direct.write(path, 0, 20, 'new');

  const [edit, staged] = [new Edit(), store.reserveIno()];
  store.edit(
    direct.live.branch,
    new Edit().create(staged, NO_INO, '', FILE).write(staged, 0, Buffer.from('merged')),
  );
  for (const [n, ino] of inos.entries()) {
    if (n === 10) edit.fill(ino, staged);
    else if (n % 3 === 0) edit.unlink(ino, ROOT, `f${n}`);
    else edit.restore(ino, base, ino);
  }
  let interludes = 0;
  store.branches.apply(direct.live.branch, edit, { session: NO_SESSION }, () => {
    const n = interludes++;
    if (n === 0) direct.rotate();
    store.edit(fork, new Edit().write(inos[(n + 10) % inos.length], n, Buffer.from('fork')));
    store.edit(fork, new Edit().create(store.nextIno(), ROOT, `made${n}`, FILE));
    store.branches.freeze(fork);
  });
  store.branches.markSettled(direct.live.branch);

  const trees = () => [direct.describe(), direct.describe(direct.door.branches.find(fork.id).head)];
  const seen = trees();
  expect(seen.map((tree) => Object.keys(tree).length)).toEqual([101, 151 + interludes]);
  expect([interludes > 100, seen[0]['./f1'], seen[0]['./f10'].split(' ')[2]]).toEqual([
    true,
    direct.describe(base)['./f1'],
    '6',
  ]);
  await expectSoundStore(direct);
  await direct.abandon();
  expect(trees()).toEqual(seen);
  await direct.collect('exhaustive');
  expect(trees()).toEqual(seen);
  await expectSoundStore(direct);
  await direct.stop();
});

test("an observer that throws at a fork's edit fails the server only once the application is whole", async () => {
  const direct = await new Direct(join(scratchDirectory(), 'store')).start();
  const [store, names] = [direct.door, ['a', 'b', 'c']];
  for (const name of names) direct.create(`./${name}`, 0o644);
  const fork = forkOf(store, (await direct.checkpoint('base')).epoch);
  const edit = new Edit();
  for (const name of names) edit.unlink(direct.inoOf(`./${name}`), ROOT, name);
  const unobserve = store.observe(({ type }) => {
    if (type === 'edit') throw new Error('from the observer');
  });
  const serveWaiting = () => store.edit(fork, new Edit().setAttributes(ROOT, { mode: 0o700 }));

  vi.useFakeTimers({ toFake: ['setImmediate'] });
  onTestFinished(() => void vi.useRealTimers());
  const interlude = interludesFor(() => [{ serveWaiting }]);
  store.branches.apply(direct.live.branch, edit, { session: NO_SESSION }, interlude);
  expect(Object.keys(direct.describe())).toEqual(['.']);
  expect(() => vi.runAllTimers()).toThrow('from the observer');
  vi.useRealTimers();

  unobserve();
  store.branches.markSettled(direct.live.branch);
  await expectSoundStore(direct);
  await direct.stop();
});

test('a checkpoint by mkdir in a fork does not end a dead turn in the middle of a merge', async () => {
  const box = await mounted('seq 1500 | xargs touch');
  const workspace = await openWorkspace(box);
  await box.sh(
    `epochfs fork "$T/from"; epochfs fork "$T/other"; cd "$T/from"; seq 1500 | xargs truncate -s 1`,
  );
  // The journal grows by this much when it gets the merge's record, which is applied next.
  const agent = box.spawn([
    'python3',
    '-uc',
    `import os, subprocess, sys
child = subprocess.Popen(['sleep', '600']); print(child.pid); input()
size = os.path.getsize(sys.argv[1]); print('watching')
while os.path.getsize(sys.argv[1]) < size + 10000: pass
child.kill(); child.wait(); os.mkdir(sys.argv[2])`,
    storePath(box, FIRST_SEGMENT),
    join(box.tmp, 'other/.epochfs/checkpoints/meanwhile'),
  ]);
  await agent.printed('\n');
  await workspace.beginTurn('s', { pid: Number(agent.stdout) });
  await box.sh('touch unsaved');
  const events = workspace.watch();
  await events.next();
  agent.send();
  await agent.printed('watching');
  await box.sh('epochfs merge "$T/from" --force');
  await agent.output();
  // The merge's record takes the first of these, and tells of it once all is applied.
  const taken = [];
  for await (const event of events)
    if (event.type === 'checkpoint' && event.name !== 'meanwhile' && taken.push(event.name) === 2) break;
  expect(taken.join(' ')).toMatch(/^pre-merge-.* after-turn-1-cut-short-/);
  expect(await box.sh('cat .epochfs/checkpoints/after-turn-1-cut-short-*/* | wc -c')).toBe('1500\n');
  await box.sh('test -d "$T/other/.epochfs/checkpoints/meanwhile"; epochfs fsck');
});

test('a fork that makes files during a large merge and its undo keeps them all', async () => {
  const box = await mounted('seq 1500 | xargs touch');
  await box.sh(`epochfs fork "$T/from"; epochfs fork "$T/other"
    cd "$T/from"; seq 1500 | xargs truncate -s 1; for n in $(seq 300); do ln $n linked$n; done`);
  const writer = box.start(
    'cd "$T/other"; for ((n = 1; ; n++)); do echo $n >new$n; [ ! -e "$T/stop" ] || break; done; echo $n',
  );
  await box.sh('epochfs merge "$T/from"');
  expect(await box.tree()).toEqual(await box.tree(join(box.tmp, 'from')));
  await box.sh('epochfs undo; touch "$T/stop"');
  const made = await writer.output();
  expect(await box.sh('ls | wc -l; cat * | wc -c; cd "$T/other"; cat new* | sort -nu | wc -l')).toBe(
    `1500\n0\n${made}`,
  );
  await box.sh('epochfs fsck --deep');
});

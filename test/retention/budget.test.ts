import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { volume } from '../faults/damage.js';
import {
  longTest,
  count,
  Fixture,
  needsRoot,
  NO_TIME_LIMIT,
  openWorkspace,
  type Sandbox,
  scratch,
  until,
} from '../support/index.js';

const PATIENT = { timeout: 60_000, interval: 100 };
const rewrite = (megabytes: number, file = 'out') => `head -c ${megabytes * 1e6} /dev/urandom >${file}`;
const upTo = (last: number, first = 1) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

beforeEach(needsRoot);

/** A workspace whose state lies on the sandbox's small disk. */
class Project extends Fixture {
  static async at(box: Sandbox, dir: string): Promise<Project> {
    await box.sh(`mkdir -p "${dir}"; epochfs mount "${dir}"`, { cwd: '/' });
    const ws = await (await openWorkspace(box)).constructor.open(dir);
    onTestFinished(() => ws.close());
    return new Project(box, ws);
  }

  /** Each turn also leaves a file that bears its number. */
  async build(turns: number[], megabytes: number) {
    for (const n of turns)
      await this.turn('agent', `cd "${this.ws.path}"; ${rewrite(megabytes)}; echo ${n} >turn-${n}`);
  }

  /** The turns that are left. None is there in part. */
  turns = async () => {
    const names = (await this.ws.list()).map(({ name }) => name);
    const [starts, ends] = ['before', 'after'].map((edge) =>
      names.flatMap((name) => new RegExp(`^${edge}-turn-(\\d+)`).exec(name)?.[1] ?? []).map(Number),
    );
    expect(starts).toEqual(ends);
    return ends;
  };

  names = async (kind: string) =>
    (await this.ws.list()).filter((one) => one.kind === kind).map(({ name }) => name);
}

async function onDisk(megabytes: number, type: 'tmpfs' | 'ext4' = 'tmpfs') {
  const box = scratch();
  await volume(box, box.home, megabytes, type);
  return {
    box,
    project: await Project.at(box, box.dir),
    another: (name) => Project.at(box, join(box.tmp, name)),
  };
}

/** Another program takes all but this much of the disk. */
function fillDisk(box: Sandbox, leaving = 0) {
  const { bavail, bsize } = fs.statfsSync(box.home);
  return box.sh(`head -c ${bavail * bsize - leaving * 1e6} /dev/zero >>"$EPOCHFS_HOME/hog" || true`, {
    cwd: '/',
  });
}

test('30 turns that each rewrite a twentieth of the disk see no ENOSPC', NO_TIME_LIMIT, async () => {
  const megabytes = count('BUDGET_DISK_MB', 120, 600);
  const { box, project } = await onDisk(Math.floor((megabytes * 1e6) / 2 ** 20), 'ext4');
  await box.sh('echo mine >notes');
  await project.ws.checkpoint({ name: 'mine' });
  await project.build(upTo(30), megabytes / 20);

  const { thinned, problem } = await project.ws.status();
  expect({ problem, safety: thinned.safetyCheckpoints }).toEqual({ problem: null, safety: 0 });
  expect(await box.sh('epochfs status')).toMatch(/thinned \d+ automatic checkpoints from up to 2/);
  const left = await project.turns();
  expect(left).toEqual(upTo(30, left[0]));
  expect(left.length).toBeGreaterThanOrEqual(3);
  await project.ws.undo({ steps: 3 });
  expect(
    await box.sh('cat notes; ls turn-* | wc -l; cmp out .epochfs/checkpoints/before-turn-28-*/out'),
  ).toBe('mine\n27\n');
  expect(await project.names('named')).toEqual(['mine']);
  expect(await project.ws.fsck({ deep: true })).toMatchObject({ problems: [] });
});

longTest(
  'history is thinned to its budget before the disk is nearly full, and `status` still says so after an unmount',
  async () => {
    const { box, project } = await onDisk(160);
    await project.build(upTo(21), 5);
    await expect.poll(async () => (await project.turns())[0], PATIENT).toBeGreaterThan(1);
    await box.unmount();
    const left = await project.turns();
    expect(left.length).toBeGreaterThan(8);
    expect((await box.status()).thinned).toMatchObject({
      checkpoints: 2 * (21 - left.length),
      safety_checkpoints: 0,
    });
  },
);

longTest.each(['kernel', 'fuse-native'])(
  'under the %s driver, a burst that needs the room of the history waits for it',
  async (driver) => {
    const { box, project } = await onDisk(120);
    await box.unmount();
    await box.mount('--driver', driver);
    await project.build(upTo(10), 4);
    await box.sh(rewrite(78, 'big'));
    expect(await project.turns()).toEqual(expect.arrayContaining([8, 9, 10]));
  },
);

longTest('so does an allocation, and one that could never fit costs no history', async () => {
  const { box, project } = await onDisk(120);
  await project.build(upTo(10), 4);
  expect((await box.trySh('fallocate -l 200M big')).stderr).toContain('No space left on device');
  expect(await project.turns()).toEqual(upTo(10));
  await box.sh('fallocate -l 75M big');
  expect((await project.turns())[0]).toBeGreaterThan(1);
});

longTest('checkpoints go on while a writer is waiting for room', async () => {
  const { box, project } = await onDisk(120);
  await project.build(upTo(10), 4);
  const writer = box.startPython(`
    import mmap
    fd = os.open('mapped', os.O_RDWR | os.O_CREAT); os.ftruncate(fd, 4096); page = mmap.mmap(fd, 4096)
    with open('big', 'wb', 0) as big:
      for n in range(70): page[0] = n; big.write(os.urandom(1000000))`);
  let isWriting = true;
  const written = writer.output().finally(() => (isWriting = false));
  while (isWriting) await project.ws.checkpoint({ automatic: true });
  await written;
  expect(await box.sh('stat -c %s big')).toBe('70000000\n');
});

longTest("another program's files take the room of the history, and the next write succeeds", async () => {
  const { box, project } = await onDisk(120);
  await project.build(upTo(10), 4);
  await fillDisk(box);
  await box.sh(rewrite(2, 'more'));
  expect((await project.turns()).slice(-3)).toEqual([8, 9, 10]);
});

test('safety checkpoints go last, and what is named, pinned, forked from or handed off never', async () => {
  const { box, project } = await onDisk(160);
  const { ws } = project;
  await box.sh(rewrite(15, 'draft'));
  await project.turn('agent', 'rm draft; touch turn-1');
  await project.build([2], 4);
  await ws.pin('after-turn-2');
  await project.build([3], 4);
  await ws.checkpoint({ name: 'named' });
  await project.build([4], 4);
  await ws.save({ label: 'handed', goal: 'Keep it' });
  await project.build([5], 4);
  const fork = await project.fork('fork', ws, 'after-turn-5');
  await project.build(upTo(19, 6), 4);
  const [safety, named] = [await project.names('safety'), await project.names('named')];
  expect(safety).toEqual([expect.stringMatching(/^edits-/)]);

  await box.sh(rewrite(40, 'big'));
  await expect.poll(project.turns, PATIENT).not.toContain(6);
  expect(await project.names('safety')).toEqual(safety);

  await box.trySh('cat /dev/urandom >>big');
  // Turns 3 to 5 are the fork's last.
  expect(await project.turns()).toEqual([2, 3, 4, 5, 17, 18, 19]);
  expect([await project.names('safety'), await project.names('named')]).toEqual([[], named]);
  await box.sh('rm big');
  expect(await box.sh('epochfs status')).toContain('24 automatic checkpoints and 1 safety checkpoint');
  expect((await fork.undo()).step.turn).toBe(5);
  expect((await ws.verify('handed')).problem).toBe(null);
});

longTest('an open turn and what a redo needs stay', async () => {
  const { box, project } = await onDisk(120);
  const { ws } = project;
  await ws.beginTurn('slow');
  await project.as('slow', 'touch slow');
  await project.build(upTo(6), 4);
  const fork = await project.fork('fork');
  await box.sh('touch "$T/fork/merged"');
  await fork.merge({ force: true });
  await fork.unmount({ force: true });
  for (const n of upTo(3))
    await box.sh(rewrite(4)).then(() => ws.checkpoint({ name: `auto-${n}`, automatic: true }));
  await ws.rollback('auto-2');
  await ws.rollback('after-turn-3');

  await box.trySh('cat /dev/urandom >big || rm big');
  expect((await ws.status()).thinned).not.toBe(null);
  await ws.redo({ force: true });
  await ws.redo({ force: true });
  await box.sh('cmp out .epochfs/checkpoints/auto-3/out');
  await ws.endTurn('slow');
  await ws.undo({ session: 'slow' });
  expect(await box.sh('ls -I "turn-*"')).toBe('merged\nout\n');
});

longTest('a merge can still be undone after the checkpoints around it were due', async () => {
  const { box, project } = await onDisk(120);
  await project.build(upTo(6), 4);
  const fork = await project.fork('fork');
  await box.sh('touch "$T/fork/merged"');
  await fork.merge();
  await box.sh(rewrite(4, 'edited'));
  await project.turn('agent', 'rm edited');
  await box.trySh('cat /dev/urandom >big || rm big');
  await project.ws.undo({ steps: 2 });
  expect(await box.sh('ls -I "turn-*"; ls turn-* | wc -l')).toBe('edited\nout\n6\n');
});

longTest('turns that changed nothing do not count among the last', async () => {
  const { box, project } = await onDisk(120);
  await project.build(upTo(6), 4);
  for (let n = 0; n < 3; n++) await project.turn('agent', 'true');
  await box.trySh('cat /dev/urandom >big');
  expect(await project.turns()).toEqual(upTo(9, 4));
});

longTest(
  'the oldest history of all workspaces goes first, mounted or not, and a broken one is passed over',
  async () => {
    const { box, project, another } = await onDisk(200);
    const [broken, stopped, tiny, unmounted] = [
      await another('broken'),
      await another('stopped'),
      await another('tiny'),
      await another('unmounted'),
    ];
    await tiny.build(upTo(6), 0.01);
    for (const each of [broken, stopped]) await each.build(upTo(4), 2);
    await unmounted.build(upTo(14), 4);
    const [brokenStore, { serverPid }] = [
      join(box.home, 'workspaces', broken.ws.id, 'store'),
      await stopped.ws.status(),
    ];
    for (const { ws } of [broken, unmounted]) await ws.unmount().then(() => ws.close());
    await until('the servers to end', () =>
      [broken, unmounted].every(({ ws }) => !ws.client.place.folder.keeper()),
    );
    fs.writeFileSync(join(brokenStore, 'format.json'), '{"format":999}');
    fs.writeFileSync(join(box.home, 'workspaces/ws-stray'), '');
    process.kill(serverPid, 'SIGSTOP');
    onTestFinished(() => void process.kill(serverPid, 'SIGCONT'));

    await project.build(upTo(10), 4);
    await box.sh(rewrite(20, 'big'));
    await expect.poll(async () => (await unmounted.ws.status()).thinned, PATIENT).not.toBe(null);
    expect(await project.turns()).toEqual(upTo(10));
    await box.sh(rewrite(75, 'bigger'));
    expect(await unmounted.turns()).toEqual([12, 13, 14]);
    expect(await tiny.turns()).toEqual(upTo(6));
    expect((await unmounted.ws.status()).state).toBe('unmounted');
  },
);

longTest("a first mount takes the room of other workspaces' history", async () => {
  const { box, project, another } = await onDisk(120);
  await project.build(upTo(10), 4);
  await box.sh(`mkdir "$T/large"; ${rewrite(75, '"$T/large/data"')}`);
  await another('large');
  expect((await project.turns())[0]).toBeGreaterThan(1);
});

longTest.each([
  ['is tiny', 'head -c 10000 /dev/urandom >out'],
  ['is the same bytes each time', 'cp "$T/same" out'],
  ['is all in a named checkpoint too', 'head -c 2000000 /dev/urandom >out-$RANDOM$RANDOM'],
])('history that %s is not destroyed for a disk that is full of other things', async (_, script) => {
  const { box, project } = await onDisk(120);
  await box.sh(rewrite(2, '"$T/same"'));
  for (let n = 0; n < 8; n++) await project.turn('agent', script);
  await project.ws.checkpoint({ name: 'all' });
  for (const n of upTo(4)) await project.turn('agent', `rm -f out-*; touch ${n}`);
  await fillDisk(box, 20);
  expect((await box.trySh('cat /dev/urandom >big')).stderr).toContain('No space left on device');
  expect(await project.turns()).toEqual(upTo(12));
  expect((await project.ws.status()).thinned).toBe(null);
});

longTest('thinning stops when the disk does not get back what is freed', async () => {
  const { box, project } = await onDisk(200);
  await project.build(upTo(20), 4);
  await project.ws.gc();
  // Links hold the blocks of deleted files, as a snapshot of the disk would.
  await box.sh('cp -al "$EPOCHFS_HOME"/workspaces/*/store/packs "$EPOCHFS_HOME/snapshot"');
  await fillDisk(box);
  for (let n = 0; n < 2; n++) expect((await box.trySh(rewrite(2, 'more'))).code).toBe(1);
  expect((await project.turns()).length).toBeGreaterThan(5);
});

longTest.each([
  ['cleanup is off', '{"auto_cleanup": false}'],
  ['cleanup runs only on prune', '{"auto_cleanup_interval_secs": 0}'],
  ['the settings cannot be read', '{"auto_cleanup": fals'],
])('everything is kept while %s', async (_, settings) => {
  const { box, project } = await onDisk(80);
  fs.writeFileSync(join(box.home, 'config.json'), settings);
  await project.build(upTo(8), 4);
  expect((await box.trySh('cat /dev/urandom >big')).stderr).toContain('No space left on device');
  expect(await project.turns()).toEqual(upTo(8));
});

longTest.each([
  ['named checkpoints', 6, {}, /epochfs prune --keep [1-9]/],
  ['pinned checkpoints', 6, { pin: true }, /epochfs delete --force kept-\d/],
  ["one checkpoint's files", 30, {}, /epochfs delete kept-\d/],
])(
  'when %s fill the disk, every command says so, with one that frees space',
  async (_, megabytes, options, remedy) => {
    const { box, project } = await onDisk(120);
    for (let n = 1; (await box.trySh(rewrite(megabytes))).code === 0; n++)
      await project.ws.checkpoint({ name: `kept-${n}`, ...options });
    const notice =
      /the disk is nearly full, and checkpoints of .* that are never thinned hold [\d.]+ MB; `(.*)` deletes .* and frees/;
    const { problem } = await project.ws.status();
    expect(problem).toMatch(notice);
    for (const line of [
      'epochfs list',
      'epochfs prune',
      'epochfs checkpoint',
      'epochfs run -- true',
      'epochfs show none',
      'env -C / epochfs config',
      'ws-ckpt list',
    ]) {
      const { stderr } = await box.trySh(line);
      expect(stderr.match(new RegExp(`warning: ${notice.source}`, 'g')), line).toHaveLength(1);
    }

    const [, command] = notice.exec(problem);
    expect(command).toMatch(remedy);
    await box.sh(`${command}; ${rewrite(4, 'more')}`);
  },
);

longTest(
  'an unmounted workspace that fills the disk is named too, with a command that frees space there',
  async () => {
    const { box, another } = await onDisk(120);
    const other = await another('other');
    for (const n of upTo(10))
      await box.sh(rewrite(5, '"$T/other/out"')).then(() => other.ws.checkpoint({ name: `kept-${n}` }));
    await other.ws.unmount().then(() => other.ws.close());
    await box.trySh('cat /dev/urandom >big');
    const { stderr } = await box.trySh('epochfs list');
    expect(stderr).toContain(`checkpoints of ${other.ws.path} that`);
    await box.sh(`${/`(.*)`/.exec(stderr)[1]}; ${rewrite(20, 'more')}`);
  },
);

test('the notice ends when the disk has room again', async () => {
  const { box, project } = await onDisk(120);
  for (const n of upTo(4)) await box.sh(rewrite(8)).then(() => project.ws.checkpoint({ name: `kept-${n}` }));
  await fillDisk(box, 12);
  await box.sh('touch f');
  await expect.poll(async () => (await box.trySh('epochfs list')).stderr, PATIENT).toContain('nearly full');
  fs.rmSync(join(box.home, 'hog'));
  expect((await box.trySh('epochfs list')).stderr).toBe('');
  expect((await project.ws.status()).problem).toBe(null);
});

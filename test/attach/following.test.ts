import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { FIRST_SEGMENT, flip, kill, pidOf, shutDown, storePath, volume } from '../faults/damage.js';
import {
  count,
  longTest,
  mounted,
  needsRoot,
  NO_TIME_LIMIT,
  openWorkspace,
  ordinaryUser,
  projectRoot,
  type Sandbox,
  scratch,
  until,
} from '../support/index.js';
import {
  below,
  caughtUp,
  EVERYTHING,
  expectFollowed,
  following,
  lagging,
  originalsOf,
  RANDOM_EDITS,
  underneath,
  updatesOf,
} from './support.js';

test('by default the originals follow within 30 seconds of quiet, and status says how old they are', async () => {
  const box = await mounted('echo old >f');
  expect((await box.epochfs('status')).stdout).toContain('the originals are up to date');
  const start = Date.now();
  const said = await box.sh('echo new >f; epochfs status');
  expect(said).toMatch(/the originals are as they were at \d{4}-/);
  const file = `${originalsOf(box)}/f`;
  await until('the update', () => fs.readFileSync(file, 'utf8') === 'new\n');
  expect(Date.now() - start).toBeLessThan(30_000);
  await caughtUp(box);
  const note = fs.readFileSync(`${underneath(box)}/EPOCHFS-NOT-MOUNTED.txt`, 'utf8');
  expect(Date.parse(/as they were at (\S+Z)\./.exec(note)![1])).toBeGreaterThan(start);
  expect(await box.json('unmount')).toMatchObject({ updated: 0, bypassed: [] });
});

test('random edits, rollbacks and undos all reach the originals', NO_TIME_LIMIT, async () => {
  const box = await following();
  const workspace = await openWorkspace(box);
  for (let round = 0; round < count('FOLLOWS', 12, 400); round++) {
    if (round % 4 === 0) await workspace.checkpoint({ name: `c${round}` });
    await box.python(RANDOM_EDITS, { env: { SEED: String(round) } });
    if (round % 4 === 2) await expectFollowed(box, `before going back in round ${round}`);
    if (round % 8 === 2) await workspace.rollback(`c${round - 2}`);
    if (round % 8 === 6) await workspace.revert(`c${round - 2}`, { force: true });
    if (round % 3 === 0) await workspace.gc();
    await expectFollowed(box, `round ${round}`);
  }
  expect(updatesOf(box).flatMap(({ bypassed }) => bypassed)).toEqual([]);
  expect(await workspace.unmount()).toMatchObject({ updated: 0, bypassed: [], warnings: [] });
});

test('they follow during steady work too', async () => {
  const box = await following();
  box.startPython(`
    import time
    while True: write('busy', b'x'); time.sleep(0.005)`);
  await box.sh('echo 1 >f');
  await until('the update', () => fs.existsSync(`${originalsOf(box)}/f`));
  expect((await box.status()).originals).toMatchObject({ current: false, problem: null });
});

describe('a deleted file that an update of the originals is still writing', () => {
  const drafts = (box: Sandbox) => `find "${underneath(box)}/.epochfs-originals" -type f -size +1M`;

  async function deleteDuringUpdate(box: Sandbox, content: string) {
    box.env.EPOCHFS_QUIET_MS = '2000';
    await box.mount();
    const workspace = await openWorkspace(box);
    await box.sh(`${content} >large; echo kept >small`);
    await until('the update to begin', async () => (await box.trySh(drafts(box))).stdout);
    await box.sh('rm large');
    return workspace;
  }

  async function expectOnlySmall(box: Sandbox) {
    await caughtUp(box);
    expect([await below(box, 'cat *'), await box.sh(drafts(box))]).toEqual(['kept\n', '']);
  }

  test('is freed by gc', async () => {
    const box = scratch();
    await deleteDuringUpdate(box, 'head -c 300M /dev/zero');
    await box.sh('epochfs gc --exhaustive');
    expect((await box.status()).history_bytes).toBeLessThan(1 << 20);
    await expectOnlySmall(box);
  });

  test('is freed at the size limit, before that update has ended', async () => {
    const box = scratch();
    await box.sh('epochfs config -g --moments off');
    const workspace = await deleteDuringUpdate(box, 'head -c 300M /dev/zero');
    await workspace.configure({ maxSize: '50M' });
    await until('the store to shrink', async () => (await workspace.status()).storeBytes < 50e6);
    await expectOnlySmall(box);
    expect(updatesOf(box)).toHaveLength(1);
  });

  longTest('is freed for a writer on a nearly full disk', async ({ skip }) => {
    needsRoot({ skip });
    const box = scratch();
    await volume(box, box.home, 200);
    await deleteDuringUpdate(box, 'head -c 120M /dev/urandom');
    await box.sh('head -c 120M /dev/urandom >next; rm next');
    await expectOnlySmall(box);
  });

  test('is freed when the update itself waits for room, which holds up the mount too', async ({ skip }) => {
    needsRoot({ skip });
    const box = scratch();
    await volume(box, box.home, 200);
    await deleteDuringUpdate(box, 'head -c 120M /dev/urandom');
    const { bavail, bsize } = fs.statfsSync(box.home);
    await box.sh(`fallocate -l ${bavail * bsize - (11 << 20)} "$EPOCHFS_HOME/another-program"`, { cwd: '/' });
    // If each waits for the other, only the brake's limit of 20 seconds ends that.
    await box.sh('head -c 20M /dev/urandom >next; rm next', { timeout: 18_000 });
    await expectOnlySmall(box);
  });
});

/** The paths that the server names in system calls while `script` runs and the originals catch up. */
async function namesTouched(box: Sandbox, script: string): Promise<string> {
  const tracer = box.start(`exec strace -f -e trace=%file -o $T/trace -p ${pidOf(box, 'server')} 2>&1`);
  await tracer.printed('attached');
  await box.sh(script);
  await caughtUp(box);
  process.kill(tracer.pid, 'SIGINT');
  await tracer.result();
  return fs.readFileSync(`${box.tmp}/trace`, 'utf8');
}

test('an update looks only at what changed, and moves a directory without copying it', async (context) => {
  needsRoot(context);
  const box = await following('mkdir -p a/b c; touch {.,a/b,c}/bystander{1..50}; echo 1 | tee a/b/f c/g');
  const before = await below(box, 'stat -c %i a/b/bystander1 c/bystander1');
  const trace = await namesTouched(
    box,
    `echo 2 >a/b/f; python3 -c "import os; os.mkdir('new'); os.rename('c', 'new/c'); os.rename('a/b', 'c')"`,
  );
  expect(trace).toContain('/new');
  expect(trace).not.toContain('bystander');
  expect(await below(box, 'stat -c %i c/bystander1 new/c/bystander1')).toBe(before);
  await expectFollowed(box);
});

test('an idle workspace is not updated, even by a new server, which goes on following', async () => {
  const box = await following();
  await box.sh('echo 1 >f; ck a');
  await caughtUp(box);
  const updates = updatesOf(box).length;
  await box.sh('cat f; ck b; epochfs restart');
  await sleep(400);
  expect(updatesOf(box)).toHaveLength(updates);
  await box.sh('echo 2 >f');
  await expectFollowed(box);
  await kill(box, 'keeper');
  await box.sh('epochfs restart; echo 3 >f');
  await expectFollowed(box);
});

test('a write that bypassed the mount is never deleted or overwritten', async () => {
  const box = await following('mkdir d gone; echo old | tee d/{edited,disguised} gone/f');
  await box.sh('echo mounted | tee d/{edited,disguised}');
  await caughtUp(box);
  await below(
    box,
    `echo past | tee d/{edited,new} gone/new
    touch -r d/disguised $T/time; echo hidden. >d/disguised; touch -r $T/time d/disguised`,
  );
  // Collection leaves nothing to compare the disguised write with.
  await box.sh('echo again | tee d/{edited,disguised,new}; rm -r gone; epochfs gc');
  await caughtUp(box);
  await box.sh('echo last | tee d/{edited,disguised,new}');
  await caughtUp(box);
  const { bypassed } = await box.json('unmount');
  expect(Object.fromEntries(bypassed.map(({ path, kept_as }) => [path, kept_as]))).toEqual({
    'd/disguised': 'd/disguised.bypassed',
    'd/edited': 'd/edited.bypassed',
    'd/new': 'd/new.bypassed',
    'gone/new': 'gone/new',
  });
  expect(await box.sh('cat d/*.bypassed gone/* d/edited')).toBe('hidden.\npast\npast\npast\nlast\n');
});

test('an original that a process has open for writing stays until that has closed it', async () => {
  const box = await following('echo old >log');
  const writer = box.start('exec 3>>log; cd /; echo ready; read; echo late >&3', { cwd: originalsOf(box) });
  await writer.printed('ready');
  await box.sh('echo new >log; echo 1 >other');
  expect(await lagging(box)).toContain('has log open for writing');
  writer.send();
  await writer.output();
  await caughtUp(box);
  expect(await below(box, 'cat log log.bypassed other')).toBe('new\nold\nlate\n1\n');
});

test('a good original outlasts damage to its copy in the store, even if that is renamed', async () => {
  const box = await following();
  await box.sh('echo precious content >a; sync a');
  await caughtUp(box);
  flip(storePath(box, FIRST_SEGMENT), 'precious');
  await box.sh('epochfs restart; mv a b; echo 1 >other');
  expect(await lagging(box)).toContain('cannot write b');
  expect((await box.epochfs('status')).stdout).toMatch(
    /the originals are as they were at .*, because cannot write b/,
  );
  await until('the other file', () => fs.existsSync(`${originalsOf(box)}/other`));
  expect(await below(box, 'ls; cat a')).toBe('a\nother\nprecious content\n');
  await box.sh('echo mended >b');
  await expectFollowed(box);
});

test('an original outlasts the loss of its last change from the journal, even once that is accepted', async () => {
  const box = await following('echo first >f');
  await shutDown(box);
  const [index, early] = [storePath(box, 'index'), `${box.tmp}/index`];
  fs.cpSync(index, early, { recursive: true });
  await box.mount();
  await box.sh('echo second-write >>f');
  await caughtUp(box);
  await shutDown(box);
  fs.rmSync(index, { recursive: true });
  fs.renameSync(early, index);
  flip(storePath(box, FIRST_SEGMENT), 'second-write', -1);
  await box.mount();
  expect(await lagging(box)).toContain('the store has lost a change');
  await box.sh('epochfs fsck --repair; epochfs restart');
  await caughtUp(box);
  expect(await below(box, 'cat f f.bypassed')).toBe('first\nfirst\nsecond-write\n');
});

test("another user's directory, which cannot be moved, does not stop the rest", async (context) => {
  needsRoot(context);
  const box = await ordinaryUser();
  await box.sh('mkdir d');
  fs.mkdirSync(`${box.dir}/d/theirs`);
  fs.writeFileSync(`${box.dir}/d/theirs/f`, '');
  await following('', box);
  await box.sh('mv d/theirs d/moved; echo 1 >z');
  expect(await lagging(box)).toContain("another user's directory");
  await until('the other file', () => fs.existsSync(`${originalsOf(box)}/z`));
  expect(fs.readdirSync(`${originalsOf(box)}/d/theirs`)).toEqual(['f']);
  await box.sh('mv d/moved d/theirs');
  await caughtUp(box);
  expect((await box.json('unmount')).bypassed).toEqual([]);
});

test("an unmount ends although one name of a changed file is in another user's directory", async (context) => {
  needsRoot(context);
  const box = await ordinaryUser();
  await box.sh('mkdir -p d/theirs; echo old >a; ln a d/theirs/b');
  fs.chownSync(`${box.dir}/d/theirs`, 0, 0);
  await box.mount();
  await box.sh('echo new >a');
  const { stderr } = await box.trySh('epochfs unmount "$W"', { cwd: '/', timeout: 10_000 });
  expect(stderr).toContain('cannot write d/theirs/b');
  expect(await box.sh('test -d .epochfs; cat d/theirs/b')).toBe('new\n');
});

test('an update leaves room for writers, says so, and goes on when there is more', async (context) => {
  needsRoot(context);
  const box = scratch();
  await volume(box, box.dir, 100);
  await following('echo 1 | tee f gone; head -c 30M /dev/urandom >ballast', box);
  await box.sh('head -c 20M /dev/urandom >large; echo 2 >f; rm gone');
  expect(await lagging(box)).toContain('insufficient disk space to write large');
  await until('the removal', () => !fs.existsSync(`${originalsOf(box)}/gone`));
  expect(await below(box, 'find -size +6M; cat f')).toBe('./ballast\n2\n');
  expect(await below(box, `cat ${underneath(box)}/*.txt`)).toContain('some of them newer');
  await box.sh('rm ballast');
  await expectFollowed(box);
});

test('a purge reaches the originals before it returns', async () => {
  const box = await mounted(
    'mkdir d; echo secret | tee .env d/key deleted >edited; ln d/key twin; echo 1 >f',
  );
  await below(box, 'echo more >>edited');
  await box.sh('rm deleted');
  const { warnings } = await (await openWorkspace(box)).purge(['.env', 'd', 'twin', 'deleted', 'edited']);
  expect(warnings).toEqual([expect.stringContaining('edited was written underneath the mount')]);
  expect(await box.sh('grep -rl secret .', { cwd: underneath(box) })).toBe(
    './.epochfs-originals/files/edited\n',
  );
});

test('with no mirrors, content tells an outdated original from a write that bypassed the mount', async () => {
  const box = await mounted(
    'mkdir -p d gone/empty; echo old | tee same d/{edited,replaced,past} gone/f; ln -s same l',
  );
  await below(box, 'echo new >d/past');
  await box.sh('echo 2 | tee d/{edited,past} >t; mv t d/replaced; rm -r gone; ln -sf d l');
  const tree = await box.tree(box.dir, EVERYTHING);
  await shutDown(box);
  const forgetAll = `
    const { Store } = await import('${projectRoot}/dist/store/index.js');
    const store = await Store.open(process.argv[1], console);
    for await (const batch of store.mirrors.all()) for (const [id] of batch) store.mirrors.delete(id);
    await store.close();`;
  await box.spawn(['node', '--input-type=module', '-e', forgetAll, storePath(box, '')]).output();
  const same = await box.sh('stat -c %i .epochfs-originals/files/same');
  expect((await box.json('unmount')).bypassed).toEqual([{ path: 'd/past', kept_as: 'd/past.bypassed' }]);
  expect(await box.tree(box.dir, EVERYTHING)).toEqual({ ...tree, 'd/past.bypassed': expect.anything() });
  expect(await box.sh('stat -c %i same')).toBe(same);
});

test("an ordinary user's originals follow too, through directories that are shut", async () => {
  const box = await following(
    'mkdir -p a/cache; echo 1 >a/cache/f; chmod -R a-w a/cache',
    await ordinaryUser(),
  );
  await box.sh(
    'chmod u+w a/cache; mv a/cache .; echo 2 | tee cache/g secret; chmod 0 secret; chmod 500 cache',
  );
  await caughtUp(box);
  await box.sh('epochfs restart; mkdir shut; echo 3 >shut/f; chmod 0 shut');
  await caughtUp(box);
  expect(await box.json('unmount')).toMatchObject({ updated: 0, bypassed: [], warnings: [] });
  expect(await box.sh('stat -c %a cache secret shut; cat cache/*')).toBe('500\n0\n0\n1\n2\n');
});

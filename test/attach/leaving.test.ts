import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import {
  atRest,
  FIRST_SEGMENT,
  flip,
  folderOf,
  kill,
  pidOf,
  reboot,
  shutDown,
  storePath,
  volume,
} from '../faults/damage.js';
import {
  isRunning,
  mounted,
  mountsUnder,
  needsRoot,
  ordinaryUser,
  type Sandbox,
  scratch,
} from '../support/index.js';
import { killIfAlive } from '../support/job.js';
import { daemonsOf } from '../support/processes.js';
import { caughtUp, EVERYTHING, following } from './support.js';

const OUTSIDE = { cwd: '/' };
const PROJECT = 'mkdir d; echo old | tee f d/gone';
const EDITS = 'echo new | tee f .hidden d/added; rm d/gone';

const LOSSES: Record<string, (box: Sandbox) => string> = {
  store: (box) => storePath(box, ''),
  'state directory': (box) => box.home,
};
const FATES: Record<string, (box: Sandbox) => Promise<unknown>> = {
  'still runs': async () => {},
  'has died': (box) => kill(box, 'keeper', 'server'),
  'went with a reboot': reboot,
};

test.each(Object.keys(LOSSES).flatMap((loss) => Object.keys(FATES).map((fate) => [loss, fate])))(
  'with the %s gone and a server that %s, unmount gives the project as it was a moment ago',
  async (loss, fate) => {
    const box = await following(PROJECT);
    await box.sh(EDITS);
    await caughtUp(box);
    const [tree, daemons] = [
      await box.tree(box.dir, EVERYTHING),
      [pidOf(box, 'keeper')!, pidOf(box, 'server')!],
    ];
    await FATES[fate](box);
    fs.rmSync(LOSSES[loss](box), { recursive: true });
    expect(await box.epochfs('mount', box.dir)).toMatchObject(
      fate === 'still runs' && loss === 'store'
        ? {}
        : { code: 1, stderr: expect.stringContaining('epochfs unmount') },
    );
    const { code, stderr } = await box.epochfs('unmount', box.dir);
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/as they were at \S+Z\n$/) });
    expect([mountsUnder(box.root), daemons.filter(isRunning)]).toEqual([[], []]);
    expect(await box.tree(box.dir, EVERYTHING)).toEqual(tree);
    await box.mount();
    expect(await box.tree(box.dir, EVERYTHING)).toEqual(tree);
  },
);

test('a server that has lost its store first writes out what it still can, unless the mount is in use', async () => {
  const box = await mounted(PROJECT);
  const user = box.start(`${EDITS}; echo ready; read`);
  await user.printed('ready');
  const tree = await box.tree();
  fs.rmSync(box.home, { recursive: true });
  expect((await box.epochfs('unmount', box.dir)).stderr).toContain(`pid ${user.pid}`);
  expect(await box.epochfs('unmount', '--all', '--force')).toMatchObject({ code: 0 });
  expect([mountsUnder(box.root), await box.tree()]).toEqual([[], tree]);
});

test('the originals are not taken for the project while another state directory has its store', async () => {
  const box = await mounted(PROJECT);
  const unmountFromElsewhere = () => box.trySh('EPOCHFS_HOME=$T/other epochfs unmount "$W"', OUTSIDE);
  expect((await unmountFromElsewhere()).stderr).toContain('is mounted from another store');
  await box.sh(EDITS);
  await reboot(box);
  expect((await unmountFromElsewhere()).stderr).toContain(`belongs to the store in ${box.home}`);
  await box.unmount();
  expect(await box.sh('cat f')).toBe('new\n');
});

test('a copy of the state directory does not take the mounts from the server that has them', async () => {
  const box = await mounted(PROJECT);
  await box.sh('epochfs fork $T/fork; cp -a $EPOCHFS_HOME $T/copy; echo new | tee f $T/fork/f');
  const fromCopy = (script: string) => box.trySh(`export EPOCHFS_HOME=$T/copy; ${script}`, OUTSIDE);
  onTestFinished(() => daemonsOf(join(box.tmp, 'copy')).forEach(killIfAlive));
  for (const script of [
    'epochfs mount $W',
    'epochfs unmount --force $T/fork',
    'rm -r $T/copy/workspaces/*/store; epochfs unmount $W',
  ]) {
    expect((await fromCopy(script)).stderr, script).toContain(`is mounted from the store in ${box.home}`);
    expect(await box.sh('test -d .epochfs; cat f $T/fork/f')).toBe('new\nnew\n');
  }
});

test('a store that does not open is passed over with --force, and is left as it is', async () => {
  const box = await following(PROJECT);
  await box.sh(`${EDITS}; ck a`);
  await caughtUp(box);
  await reboot(box);
  const format = storePath(box, 'format.json');
  const good = fs.readFileSync(format);
  fs.writeFileSync(format, 'damaged');
  expect(await box.epochfs('unmount', box.dir)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  });
  await box.unmount('--force');
  expect(await box.sh('cat f')).toBe('new\n');
  fs.writeFileSync(format, good);
  expect(await box.checkpoints()).toContain('a');
});

test("the note's command puts the files back without epochfs, whatever they are called", async () => {
  const box = await ordinaryUser();
  Object.assign(box.env, { EPOCHFS_QUIET_MS: '40', D: join(box.tmp, ` -a 'b' "$(c)" *\n日本\\ `) });
  const inside = (script: string) => box.sh(`cd "$D"; ${script}`, OUTSIDE);
  const describe = 'find . -mindepth 1 -printf "%p %y %s\\n" | grep -av "~1~" | sort; cat taken';
  await box.sh('mkdir "$D"; epochfs mount "$D"', OUTSIDE);
  const before = await inside(`mkdir -p .git/x read-only files; echo mine >taken; ln -s nowhere l; mkfifo p
    touch -- -rf ..a '*' 'a b' $'n\\n\\xff' read-only/f; chmod 555 read-only; ${describe}`);
  await inside('until epochfs status --json | grep -q \'"current": *true\'; do :; done');
  await box.killDaemons();
  await box.sh('fusermount3 -uz "$D"', OUTSIDE);
  const note = await inside('echo stray >taken; cat EPOCHFS-NOT-MOUNTED.txt');
  expect(note).toMatch(/\.epochfs-originals\/files holds your files as they were at \d/);
  box.env.COMMAND = note.split('holds this note:\n')[1];
  expect(await inside(`PATH=/usr/bin:/bin sh -c "$COMMAND"; ${describe}`)).toBe(before);
  expect(await inside('cat taken.~1~')).toBe('stray\n');
  box.env.COMMAND = /back: +([^]*)\nTo make/.exec(note)![1];
  await box.sh('sh -c "$COMMAND"', OUTSIDE);
  expect(await inside(`test -d .epochfs; ${describe}`)).toBe(before);
});

test('with the journal gone, a new mount takes in the good originals, and says so', async () => {
  const box = await following('echo first >f');
  await box.sh('echo second >g');
  await caughtUp(box);
  await shutDown(box);
  fs.rmSync(storePath(box, 'journal'), { recursive: true });
  expect((await box.epochfs('mount', box.dir)).stderr).toContain('unmount and mount again');
  await box.unmount();
  expect((await box.epochfs('mount', box.dir)).stderr).toBe('');
  expect(await box.sh('cat f g')).toBe('first\nsecond\n');
});

test('a damaged file that has moved stops an unmount, until --force leaves its original', async () => {
  const box = await following();
  await box.sh('echo precious content >a; sync a');
  await caughtUp(box);
  flip(storePath(box, FIRST_SEGMENT), 'precious');
  await box.sh('epochfs restart; mv a b; echo 1 >other');
  for (const flags of [[], ['--force', '--forget']])
    expect(await box.epochfs('unmount', box.dir, ...flags)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('run `epochfs unmount --force`'),
    });
  expect(await box.epochfs('unmount', box.dir, '--force')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('b is damaged in the store'),
  });
  await box.mount();
  expect(await box.sh('ls; cat a')).toBe('a\nother\nprecious content\n');
});

test('status and doctor name a mount whose state directory is gone, and status finds a project that has moved', async () => {
  const box = await mounted(PROJECT);
  await reboot(box);
  expect(await box.sh('mv "$W" "$W-2"; epochfs status --all; mv "$W-2" "$W"', OUTSIDE)).toContain(
    `epochfs mount ${box.dir}-2`,
  );
  await box.mount();
  fs.rmSync(box.home, { recursive: true });
  expect((await box.epochfs('status')).stderr).toContain(`the store of ${box.dir} is gone`);
  expect(await box.epochfs('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('epochfs unmount --all'),
  });
  expect(await box.epochfs('unmount', '--all')).toMatchObject({ code: 0 });
});

async function logOut(box: Sandbox): Promise<void> {
  for (const pid of [pidOf(box, 'keeper')!, pidOf(box, 'server')!]) process.kill(pid, 'SIGTERM');
  await atRest(box);
}

test('a shutdown leaves the directory plain and current, and mount --all, run and a hook mount it again', async () => {
  const box = await mounted(PROJECT, '--allow-other');
  const event = JSON.stringify({ hook_event_name: 'SessionStart', session_id: 's', cwd: box.dir });
  const ways = [
    'epochfs mount --all',
    'epochfs run -w "$W" -- true',
    `cd "$W"; epochfs hook claude-code <<<'${event}'`,
  ];
  for (const [round, way] of ways.entries()) {
    await box.sh(`echo ${round} >mounted${round}`);
    const tree = await box.tree(box.dir, EVERYTHING);
    await logOut(box);
    expect([mountsUnder(box.root), await box.tree(box.dir, EVERYTHING)]).toEqual([[], tree]);
    expect(await box.status()).toMatchObject({
      state: 'missing',
      problem: expect.stringContaining('unprotected'),
    });
    await box.sh(`echo plain >"$W/f"; ${way}`, OUTSIDE);
    expect(await box.sh('findmnt -no OPTIONS "$W"; cat f')).toMatch(/allow_other\nplain\n$/);
  }
  await logOut(box);
  await box.unmount();
  await box.sh(`${ways[0]}; ${ways[2]}`, OUTSIDE);
  expect(await box.status()).toMatchObject({ state: 'unmounted', problem: null });
});

test.each(['mount --all', 'unmount --all'])(
  'after a crash, %s takes a fresh clone as the present state',
  async (command) => {
    const box = await mounted(PROJECT);
    await box.sh('echo unsaved >f');
    await reboot(box);
    await box.sh(
      'git init -q $T/up; cd $T/up; echo cloned >f; git add f; git commit -qm one; rm -r $W; git clone -q . $W',
      OUTSIDE,
    );
    expect((await box.status()).problem).toContain('has been replaced');
    const { stderr } = await box.epochfs(...command.split(' '));
    expect(await box.sh('ls; cat f; git status --short')).toBe('f\ncloned\n');
    const [, checkpoint] = /is the checkpoint (\S+)/.exec(stderr)!;
    expect((await box.epochfs('cat', '-w', box.dir, checkpoint, 'f')).stdout).toBe('unsaved\n');
  },
);

test.each(['mount', 'unmount'])(
  'with the store restored from a backup, %s takes the newer originals as the present state',
  async (command) => {
    const box = await following(PROJECT);
    await box.sh('ck a; cp -a $EPOCHFS_HOME $T/backup');
    await box.sh(EDITS);
    await caughtUp(box);
    const tree = await box.tree();
    await reboot(box);
    await box.sh('rm -r $EPOCHFS_HOME; mv $T/backup $EPOCHFS_HOME', OUTSIDE);
    const { warnings, bypassed } = await box.json(command);
    expect([await box.tree(), bypassed]).toEqual([tree, []]);
    expect(warnings).toEqual([expect.stringMatching(/newer than the store.* the checkpoint a$/)]);
  },
);

test('with a store from before the mount, unmount still puts the originals back, and the history stays', async () => {
  const box = await withHistory();
  await box.sh('cp -a $EPOCHFS_HOME $T/backup; echo new >$W/f; epochfs mount $W', OUTSIDE);
  await reboot(box);
  const script = `rm -r $EPOCHFS_HOME; mv $T/backup $EPOCHFS_HOME; epochfs unmount $W >&2; cat $W/f; ${HAS_HISTORY('$W')}`;
  expect(await box.sh(script, OUTSIDE)).toBe('new\n1\n');
});

test('after a crash, another project that has taken the place of one is not mixed with it', async () => {
  const box = await mounted(PROJECT);
  await box.sh('mkdir $T/other; echo other >$T/other/f; epochfs mount $T/other');
  await box.killDaemons();
  const script = `fusermount3 -uz $W; fusermount3 -uz $T/other; rm -r $W; mv $T/other $W
    epochfs mount $W >&2; ls $W; cat $W/f`;
  expect(await box.sh(script, OUTSIDE)).toBe('f\nother\n');
});

/** A project with the checkpoint `a`, which is plain again. */
async function withHistory(): Promise<Sandbox> {
  const box = await mounted(PROJECT);
  await box.sh('ck a; cd /; epochfs unmount "$W"');
  return box;
}

const HAS_HISTORY = (path: string) =>
  `epochfs mount ${path} >&2; ls ${path}/.epochfs/checkpoints | grep -cx a || true`;

test('a project that was renamed or moved keeps its history, and a copy starts its own', async () => {
  const box = await withHistory();
  const script = `cp -a $W copy; mkdir sub; mv $W sub/renamed; echo edited >sub/renamed/f
    ${HAS_HISTORY('copy')}; ${HAS_HISTORY('sub/renamed')}; cat sub/renamed/f
    epochfs unmount sub/renamed >&2; mv sub parent; cd parent/renamed/d; epochfs cat a ../f`;
  expect(await box.sh(script, { cwd: box.tmp })).toBe('0\n1\nedited\nold\n');
});

test('a project that was renamed keeps its history although another has taken its place', async () => {
  const box = await withHistory();
  expect(
    await box.sh(`mv $W $W.old; cp -a $W.old $W; ${HAS_HISTORY('$W')}; ${HAS_HISTORY('$W.old')}`, OUTSIDE),
  ).toBe('0\n1\n');
});

test('a project that was moved to another filesystem keeps its history', async (context) => {
  needsRoot(context);
  const box = await withHistory();
  await volume(box, box.tmp, 10);
  const script = `cp -a $W $T/copy; ${HAS_HISTORY('$T/copy')}; mv $W $T/moved; ${HAS_HISTORY('$T/moved')}`;
  expect(await box.sh(script, OUTSIDE)).toBe('0\n1\n');
});

test('mount --all finds a project that was renamed after a crash, and a mistyped path unmounts nothing', async () => {
  const box = await mounted(PROJECT);
  await box.sh(EDITS);
  await reboot(box);
  expect((await box.epochfs('unmount', `${box.dir}/typo`, '--force')).stderr).toContain(
    'workspace not found',
  );
  expect(await box.sh('mv $W $W.new; epochfs mount --all >&2; test ! -e $W; cat $W.new/f', OUTSIDE)).toBe(
    'new\n',
  );
});

test('unmount --all finds a project that was renamed after a crash', async () => {
  const box = await mounted(PROJECT);
  await reboot(box);
  const script = 'mv $W $W.new; epochfs unmount --all >&2; test ! -e $W; ls -A $W.new';
  expect(await box.sh(script, OUTSIDE)).toBe('d\nf\n');
});

test('what an interrupted unmount --forget left of a history goes at the next first mount', async () => {
  const box = scratch();
  await box.sh('mkdir -p $EPOCHFS_HOME/workspaces/.forgotten-1/store');
  await box.mount();
  expect(fs.readdirSync(join(box.home, 'workspaces'))).toEqual([expect.stringMatching(/^ws-/)]);
});

test('after a crash too, a renamed project keeps its history, and a copy can be made plain', async () => {
  const box = await mounted(PROJECT);
  await box.sh('ck a; epochfs fork $T/fork; echo latest >f');
  const folder = folderOf(box);
  // The fork keeps the server running, with the old path in mind.
  const script = `fusermount3 -u $W; cp -a $W copy; mv $W renamed; epochfs unmount copy >&2; ls -A copy
    ${HAS_HISTORY('renamed')}; cat renamed/f fork/d/gone`;
  expect(await box.sh(script, { cwd: box.tmp })).toBe('d\nf\n1\nlatest\nold\n');
  expect(fs.readdirSync(join(folder, '..'))).toHaveLength(1);
});

test('unmount --all leaves every project plain and no process running, and one that fails does not stop the rest', async () => {
  const box = await mounted(PROJECT);
  await box.sh(
    `${EDITS}; epochfs fork $T/fork; epochfs fork -w $T/fork $T/nested; mkdir $T/other; epochfs mount $T/other`,
  );
  const user = box.start('echo 1 >f; echo ready; read', { cwd: join(box.tmp, 'other') });
  await user.printed('ready');
  const { code, stdout } = await box.epochfs('unmount', '--all', '--json');
  expect([code, mountsUnder(box.root)]).toEqual([1, [join(box.tmp, 'other')]]);
  expect(JSON.parse(stdout).filter(({ error }) => error)).toMatchObject([{ error: { code: 'BUSY' } }]);
  user.send();
  await user.output();
  expect(
    await box.sh('epochfs unmount --all >&2; epochfs unmount --all; ls $T; cat $W/f $T/other/f', OUTSIDE),
  ).toBe('No workspace is mounted.\nother\nnew\n1\n');
  await atRest(box);
  expect(await scratch().epochfs('unmount', '--all', '--forget')).toMatchObject({ code: 2 });
});

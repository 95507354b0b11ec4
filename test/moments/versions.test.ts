import { expect, test } from 'vitest';
import { sharedFixture, transcript } from '../support/index.js';

const fixture = sharedFixture();

async function contentsOf(path: string) {
  const { ws } = fixture();
  const versions = await ws.fileLog(path, { moments: true });
  const read = ({ ref, change }) =>
    change.kind === 'removed' ? 'gone' : ws.readFile(ref, change.path).then((data) => String(data).trim());
  return Promise.all(versions.filter(({ change }) => change.path === path).map(read));
}

test('a file that a turn made and deleted is recovered after gc, and nothing else changes', async () => {
  const { box, ws, a, turn, files } = fixture();
  await turn(a, 'echo precious >draft; rm draft; echo other >other');
  await ws.gc();
  expect(await ws.deleted()).toMatchObject([{ path: 'draft', size: 9, author: { session: a, turn: 1 } }]);
  expect(await transcript(box, 'epochfs recover draft\nepochfs recover draft\nepochfs recover never'))
    .toMatchInlineSnapshot(`
    "
    $ epochfs recover draft
    ✓ Recovered draft, as it was at YYYY-MM-DD hh:mm:ss
    $ epochfs recover draft
    error: draft exists, so nothing was changed
    hint: \`epochfs log --deleted\` lists what has gone, and \`epochfs log PATH\` the versions that \`epochfs revert\` can restore
    [exit 1]
    $ epochfs recover never
    error: no version of never is kept
    hint: \`epochfs log --deleted\` lists what can be recovered
    [exit 1]
    "
  `);
  expect(await files()).toEqual({ draft: 'precious', other: 'other' });
  expect(await ws.deleted()).toEqual([]);
});

test.each([
  ['truncating', 'echo $v >$a'],
  ['renaming over it', 'echo $v >$a.tmp; mv $a.tmp $a'],
  ['overwriting in place', 'echo $v 1<>$a'],
  ['moving the old one aside, as vim does', 'mv $a $a~ || true; echo $v >$a; rm -f $a~'],
])('three saves in a row by %s are three versions', async (_, save) => {
  const { a, sh } = fixture();
  await sh(`for v in 1 2 3; do ${save}; done`);
  expect((await contentsOf(a)).filter((text) => text !== 'gone')).toEqual(['1', '2', '3']);
});

test.each([
  ['deleted', 'echo 1 >$a; ln $a $b; rm $a', ['1']],
  ['replaced', 'echo 1 >$a; ln $a $b; echo 2 >$a.tmp; mv $a.tmp $a', ['1', '2']],
  ["deleted, though its first name is git's", 'echo 1 >$b; ln $b $a; rm $a', ['1']],
  ["overwritten, though its first name is git's", 'echo 1 >$b; ln $b $a; echo 2 >$a', ['1', '2']],
])('a file with another hard link keeps its version when it is %s', async (_, script, versions) => {
  const { a, sh } = fixture();
  await sh(`git init -q --template=; b=.git/$b; ${script}; rm $b`);
  expect((await contentsOf(a)).filter((text) => text !== 'gone')).toEqual(versions);
});

test('a deleted name is recovered as it was, although the file has changed since under another', async () => {
  const { ws, a, b, sh, files } = fixture();
  await sh('echo precious >$a; ln $a $b; rm $a; echo more >>$b');
  await ws.recover(a);
  expect(await files()).toEqual({ [a]: 'precious', [b]: 'precious\nmore' });
});

test.each([
  ['a hard link if the file is the same under another', 'ln $a $b; rm $a', '2'],
  ['a copy if the file was only moved', 'epochfs checkpoint >&2; mv $a $b', '1'],
  ['a copy if the mode has changed', 'ln $a $b; rm $a; chmod 600 $b', '1'],
])('a deleted name is recovered as %s', async (_, script, links) => {
  const { ws, a, sh } = fixture();
  await sh(`echo precious >$a; ${script}`);
  await ws.recover(a);
  expect((await sh('cat $a; stat -c %h $a $b')).trim().split('\n')).toEqual(['precious', links, links]);
});

test.each([
  ['one of two', 'rm x', ['x']],
  ['both, one after the other', 'rm x; ck $a-1; rm y', ['x', 'y']],
  ['one, and the other is written and moved', 'rm x; echo 2 >>y; ck $a-1; mv y z', ['x']],
  ['one that was moved first', 'mv x z; ck $a-1; rm z', ['z']],
  ['one that a rollback took away', 'ln x z; epochfs rollback $a; mv x w', ['z']],
  ['none for a move', 'mv x z', []],
  ['none for a move that was rolled back', 'mv x z; epochfs rollback $a', []],
  ['none for a save by a rename', 'sed -i s/linked/saved/ x; mv x z', []],
])('of the names of a hard link, those that were deleted are listed: %s', async (_, script, names) => {
  const { box, ws, a, sh } = fixture();
  await sh('mkdir $a; echo linked >$a/x; ln $a/x $a/y; ck $a');
  await box.sh(`cd $a; ${script}`);
  const listed = async () => (await ws.deleted({ path: a })).map(({ path }) => path);
  await ws.gc();
  expect(await listed()).toEqual(names.map((name) => `${a}/${name}`));
  for (const name of names) await ws.recover(`${a}/${name}`);
  for (const name of names) expect(await sh(`cat $a/${name}`)).toBe('linked\n');
  expect(await listed()).toEqual([]);
});

test('a deleted directory counts a file that has a name outside it, and says who deleted it', async () => {
  const { ws, a, sh, turn } = fixture();
  await sh('mkdir $a; echo linked | tee $a/own >$a/x; ln $a/x $b');
  await turn(a, 'rm -r $a');
  await sh('echo 2 >>$b');
  expect(await ws.deleted({ path: a })).toMatchObject([{ path: a, files: 2, author: { session: a } }]);
});

test('the log follows renames of the file and its directory, names the writers, and gives patches', async () => {
  const { ws, a, b, sh, turn } = fixture();
  await sh(`mkdir ${a}; echo 1 >${a}/x`);
  await turn(a, `mv ${a}/x ${a}/y`);
  await turn(a, `mv ${a} ${b}; echo 2 >>${b}/y`);
  const log = await ws.fileLog(`${b}/y`, { moments: true, patch: true });
  expect(log.map(({ change, author }) => [change.kind, author.kind, author.turn])).toEqual([
    ['added', 'person', null],
    ['renamed', 'session', 1],
    ['modified', 'session', 2],
  ]);
  expect(log[2].patch).toContain(' 1\n+2\n');
});

test('a directory comes back whole, with modes and links, into parents that have gone too', async () => {
  const { box, ws, a, sh } = fixture();
  await sh(
    `mkdir -p ${a}/d/e; cd ${a}/d; for n in $(seq 30); do echo $n >e/$n; done; chmod 700 e/1; ln -s e/1 link; ln e/2 hard`,
  );
  const before = await box.tree(`${box.dir}/${a}/d`, ['links']);
  await sh(`echo beside >${a}/beside; rm -r ${a}`);
  expect((await ws.deleted()).at(-1)).toMatchObject({ path: a, type: 'directory' });
  await ws.recover(`${a}/d`);
  expect(await box.tree(`${box.dir}/${a}/d`, ['links'])).toEqual(before);
  expect(await sh(`ls ${a}`)).toBe('d\n');
});

test('what a rollback took away can be recovered', async () => {
  const { ws, a, b, sh, files } = fixture();
  await sh(`ck ${a}; echo mine >${b}`);
  await ws.rollback(a);
  await ws.recover(b);
  expect(await files()).toEqual({ [b]: 'mine' });
});

test('what was rolled back is marked, and is not the version that a later deletion took', async () => {
  const { ws, box, a, b, sh, files } = fixture();
  await sh('echo base >$a; ck $a; echo dropped >new; mv new $a; echo brief >$b; ck $b; rm $b');
  await ws.rollback(a);
  expect(await ws.fileLog(a)).toMatchObject([{ standing: 'current' }, { standing: 'abandoned' }]);
  expect(await box.sh(`epochfs log ${a}`)).toMatch(/modified \(abandoned\).*\n.* added {2}/);
  await sh('rm $a');
  expect(await ws.deleted({ path: a })).toMatchObject([
    { size: 5, author: { kind: 'person' }, abandoned: false },
  ]);
  expect(await box.sh(`epochfs log --deleted ${b}`)).toContain('a person (abandoned)');
  await ws.recover(a);
  expect(await files()).toEqual({ [a]: 'base' });
});

test('what a closed fork had is neither deleted here nor the last version', async () => {
  const { ws, a, b, sh, files, fork } = fixture();
  await sh('echo old >$a');
  const other = await fork('other');
  await sh('echo mine >$a; rm $a');
  await sh('echo theirs >$b; ck $b', other.path);
  await other.unmount();
  expect((await ws.deleted()).map(({ path }) => path)).not.toContain(b);
  await ws.recover(a);
  expect(await files()).toEqual({ [a]: 'mine' });
});

test('purge reaches the moments', async () => {
  const { ws, a, sh } = fixture();
  await sh(`echo short-lived-secret-1 >${a}; echo short-lived-secret-2 >${a}; rm ${a}`);
  await ws.purge(a);
  await expect(ws.recover(a)).rejects.toThrow('no version');
  expect(await sh('grep -rl short-lived-secret "$EPOCHFS_HOME" || true')).toBe('');
});

test('purge reaches the names that a file had while it was being saved, and leaves one that it has kept', async () => {
  const { ws, a, b, sh, files } = fixture();
  await sh(`echo passing-secret-1 >$a; sed -i s/1/2/ $a; echo passing-secret-3 >$a.tmp; mv $a.tmp $a
    mv $a $a~; echo kept >$a; rm $a~; mv $a $b`);
  expect((await ws.purge(a)).stillHeldBy).toEqual([b]);
  expect(await sh('grep -rl passing-secret "$EPOCHFS_HOME" || true')).toBe('');
  expect(await files()).toEqual({ [b]: 'kept' });
  expect((await ws.fsck({ deep: true })).problems).toEqual([]);
});

test('over their budget, moments lose large files and keep the sources', async () => {
  const { ws, a, sh, files } = fixture();
  await ws.configure({ moments: '4M' });
  await sh(`echo precious >${a}`);
  for (let n = 0; n < 6; n++) {
    await sh('head -c 2M /dev/urandom >large');
    await ws.diff('@now');
    if (n === 0) await sh(`rm ${a}`);
  }
  await ws.gc();
  const { bytes, budgetBytes } = (await ws.du()).moments;
  expect(budgetBytes).toBe(4e6);
  expect(bytes).toBeLessThan(4e6);
  const [oldest] = await ws.fileLog(a, { moments: true });
  await expect(ws.rollback(oldest.ref)).rejects.toThrow('only its source files');
  await sh('rm large');
  await ws.recover(a);
  expect(await files()).toEqual({ [a]: 'precious' });
  expect((await ws.fsck({ deep: true })).problems).toEqual([]);
  await ws.configure({ moments: null });
});

test('with moments off, nothing between checkpoints is kept', async () => {
  const { ws, a, sh } = fixture();
  await ws.configure({ moments: 'off' });
  await sh(`echo 1 >${a}; rm ${a}`);
  await ws.gc();
  expect((await ws.du()).moments).toMatchObject({ count: 0, bytes: 0, budgetBytes: 0 });
  await expect(ws.recover(a)).rejects.toThrow('no version');
  await ws.configure({ moments: null });
});

test('a moment that is over the budget gives back an ignored file, and an ignored directory that is whole', async () => {
  const { ws, a, sh, files } = fixture();
  await ws.configure({ moments: '4M' });
  await sh(`git init -q --template=; printf '%s\\n' .env 'packages*/' >.gitignore; mkdir -p $a/packages packages
    echo key | tee .env $a/.env >/dev/null; echo 1 | tee packages/p $a/packages/p >/dev/null; ck $a
    mkdir packages2; echo 2 >packages2/p; head -c 2M /dev/urandom >large`);
  await ws.diff('@now');
  await sh('echo changed >.env; rm -r $a packages packages2');
  for (let n = 0; n < 5; n++) {
    await sh('head -c 2M /dev/urandom >large');
    await ws.diff('@now');
  }
  await ws.gc();
  await ws.configure({ moments: null });
  const { ref } = (await ws.deleted()).find(({ path }) => path === 'packages2')!;
  await expect(ws.rollback(ref)).rejects.toThrow('only its source files');
  await expect(ws.revert(ref, { paths: ['packages2'] })).rejects.toThrow('budget');
  await ws.revert(ref, { paths: ['.env'] });
  await sh('rm large .gitignore');
  await ws.recover(a);
  await ws.recover('packages');
  await expect(ws.recover('packages2')).rejects.toThrow('budget');
  expect(await files()).toEqual({
    '.env': 'key',
    [`${a}/.env`]: 'key',
    [`${a}/packages/p`]: '1',
    'packages/p': '1',
  });
});

test('a fork that overruns the budget leaves the moments of the workspace whole', async () => {
  const { ws, a, sh, files, fork } = fixture();
  await ws.gc({ exhaustive: true });
  await ws.configure({ moments: '4M' });
  const other = await fork('other');
  await sh('echo precious >$a; rm $a');
  for (let n = 0; n < 6; n++) {
    await sh('head -c 2M /dev/urandom >large', other.path);
    await other.diff('@now');
  }
  await ws.gc();
  expect((await ws.du()).moments.bytes).toBeLessThan(4e6);
  await ws.configure({ moments: null });
  await ws.rollback((await ws.fileLog(a, { moments: true }))[0].ref);
  expect(await files()).toEqual({ [a]: 'precious' });
});

test('a moment that was returned to and pinned stays pinned under a new name', async () => {
  const { ws, a, sh } = fixture();
  await sh('echo 1 >$a');
  await ws.rollback('@now');
  const { name } = (await ws.list()).findLast((one) => one.name.startsWith('moment-'))!;
  await ws.pin(name);
  expect(await ws.checkpoint({ name: a, at: name })).toMatchObject({ name: a, pinned: true });
});

test('the diff command compares two times', async () => {
  const { box, a, sh } = fixture();
  await sh('echo 1 >$a');
  expect((await box.json('diff', '@now', '@now')).changes).toEqual([]);
  const then = `@${new Date().toISOString()}`;
  await sh('echo 2 >$a');
  expect((await box.json('diff', then, '@now')).changes).toMatchObject([{ path: a, kind: 'modified' }]);
});

test.each([
  ['in two turns', ['rm -r $a/*', 'rmdir $a']],
  ['slowly', ['rm $a/1; sleep 2; rm $a/d/3', 'rm -r $a']],
  ['and left standing', ['rm $a/1', 'rm -r $a/*']],
  ['and made anew', ['rm -r $a', 'mkdir $a']],
  ['but for a new subdirectory', ['rm -r $a/*', 'mkdir $a/d']],
])('a directory that was emptied %s comes back whole', async (_, steps) => {
  const { ws, a, sh, turn, files } = fixture();
  await sh('mkdir -p $a/d; echo 1 >$a/1; echo 2 >$a/2; echo 3 >$a/d/3; echo moved >$a/m; ck $a; mv $a/m m');
  const before = await files();
  for (const step of steps) await turn(a, step);
  expect(await ws.recover(a)).toMatchObject({ type: 'directory', files: 3 });
  expect(await files()).toEqual(before);
  await expect(ws.recover(a)).rejects.toThrow('exists');
});

test('what was deleted before the last work in a directory is named, and comes back only when asked for again', async () => {
  const { box, ws, a, b, sh, files } = fixture();
  await sh('mkdir $a; echo old >$a/old; echo b >$b; rm $a/old; echo new >$a/new');
  await ws.diff('@now');
  await sh('sleep 2; rm -r $a $b');
  expect(await box.sh('epochfs recover $a $b 2>&1')).toContain(`deleted earlier, such as ${a}/old`);
  expect(await files()).toEqual({ [`${a}/new`]: 'new', [b]: 'b' });
  await sh('echo newer >$a/new');
  await ws.recover(a);
  expect(await files()).toEqual({ [`${a}/new`]: 'newer', [`${a}/old`]: 'old', [b]: 'b' });
});

test("a recovery is a part of its session's turn", async () => {
  const { ws, a, sh, as, turn, files } = fixture();
  await sh('echo 1 >$a; echo 2 >$b; rm $a');
  await turn(a, 'epochfs recover $a');
  await ws.beginTurn(a);
  await sh('rm $b');
  await as(a, 'epochfs recover $b');
  await ws.endTurn(a);
  await ws.undo();
  expect(await files()).toEqual({ [a]: '1' });
  await ws.undo();
  expect(await files()).toEqual({});
  await ws.redo();
  expect(await files()).toEqual({ [a]: '1' });
});

test("a renamed file and an editor's own files are not listed as deleted, and a mistyped directory is an error", async () => {
  const { box, ws, a, sh } = fixture();
  await sh(`mkdir $a; cd $a; echo 1 | tee f gone .f.swp f~ >/dev/null; sed -i s/1/2/ f; mv f g
    echo 2 | tee gone .f.swp f~ >/dev/null; rm gone .f.swp f~`);
  const listed = async (all: boolean) => (await ws.deleted({ path: a, all })).map(({ path }) => path);
  expect(await listed(false)).toEqual([`${a}/gone`]);
  expect(await listed(true)).toContain(`${a}/.f.swp`);
  await expect(ws.deleted({ path: 'nosuch' })).rejects.toHaveProperty('code', 'PATH_NOT_FOUND');
  expect(await box.sh('epochfs log $a 2>&1')).toContain(`epochfs diff REF -- ${a}`);
});

test("a version's REF and its time, as the log prints them, give that version, also across a rename", async () => {
  const { box, ws, a, b, sh } = fixture();
  await sh('echo 1 >$a; sleep 2; echo 2 >$a; sleep 0.7; touch other; sleep 2; mv $a $b; echo 3 >$b');
  const [first, second] = await ws.fileLog(b, { moments: true });
  expect(await box.sh(`epochfs cat ${first.ref} $b 2>&1`)).toBe(`note: ${b} was then called ${a}\n1\n`);
  expect(await box.sh(`TZ=UTC epochfs cat @${second.time.slice(0, 19)} $b`)).toBe('2\n');
  await expect(ws.readFile(first.ref, b)).rejects.toHaveProperty('code', 'PATH_NOT_FOUND');
});

test('a large ignored directory comes back whole, whatever moments fell into its removal', async () => {
  const { ws, a, sh } = fixture();
  await sh(
    `git init -q --template=; echo $a >.gitignore; mkdir -p $a/{1..20}; touch $a/{1..20}/{1..25}; ck $a`,
  );
  for (const part of ['*/1?', '1?', '*/?', '']) {
    await sh(`rm -r $a/${part}`);
    await ws.diff('@now');
  }
  expect(await ws.recover(a)).toMatchObject({ files: 500 });
  expect(await sh('find $a -type f | wc -l')).toBe('500\n');
});

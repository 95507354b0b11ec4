import { expect, test } from 'vitest';
import { mounted, sharedMount } from '../support/index.js';

const mount = sharedMount();
const REPOSITORY =
  'git init -q; echo code >main.c; printf ".env\\nbig\\n" >.gitignore; git add .; git commit -qm first';

test('edits made from a shell are rolled back, with the old mtimes and inodes', async () => {
  const box = mount();
  await box.sh('echo 1 >f; echo g >g; ck $a');
  const before = await box.tree(box.dir, ['mtime', 'inode']);
  await box.sh('sed -i s/1/9/ f; mv g h; chmod +x h; mkdir d; ln -s f l; rb $a');
  expect(await box.tree(box.dir, ['mtime', 'inode'])).toEqual(before);
});

test('an emptied checkout comes back, with .git and ignored files', async () => {
  const box = mount();
  await box.sh(`${REPOSITORY}; echo SECRET=1 >.env; ck $a`);
  const before = await box.tree();
  expect(await box.sh('find . -mindepth 1 -delete; ls -A; rb $a >/dev/null')).toBe('');
  expect(await box.tree()).toEqual(before);
  expect(await box.sh('git fsck; git status --porcelain --ignored')).toBe('!! .env\n');
});

test('a nested repository, a submodule and a linked worktree come back sound', async () => {
  const box = mount();
  await box.sh(`
    git init -q "$T/library"; (cd "$T/library"; ${REPOSITORY})
    ${REPOSITORY}
    git -c protocol.file.allow=always submodule add -q "$T/library" sub/module; git commit -qm module
    git worktree add -q sub/worktree
    git init -q sub/nested; (cd sub/nested; ${REPOSITORY})
    ck $a`);
  const before = await box.tree();
  await box.sh('rm -rf sub; git worktree prune; rb $a');
  expect(await box.tree()).toEqual(before);
  const checked = await box.sh(`
    for repo in . sub/{module,worktree,nested}; do
      git -C $repo fsck --strict; git -C $repo diff --exit-code HEAD; git -C $repo rev-parse --show-toplevel
    done`);
  expect(checked.replaceAll(box.dir, 'W')).toBe('W\nW/sub/module\nW/sub/worktree\nW/sub/nested\n');
});

test.each([
  ['a commit', 'git commit -q --allow-empty -m x'],
  ['a commit in packed refs', 'git commit -q --allow-empty -m x; git pack-refs --all'],
  ['a commit on a detached HEAD', 'git checkout -q --detach; git commit -q --allow-empty -m x'],
  ['a commit on another branch', 'git checkout -qb topic/x; git commit -q --allow-empty -m x'],
])('rolling back %s warns that HEAD moves, and prints the command that brings it back', async (_, change) => {
  const box = mount();
  const head = await box.sh(`${REPOSITORY}; ck $a >/dev/null; ${change}; git rev-parse HEAD`);
  const said = await box.sh('rb $a 2>&1');
  expect(said).toContain('HEAD');
  expect(await box.sh('git rev-parse HEAD')).not.toBe(head);

  const [command] = said.match(/epochfs rollback [^\n`]*pre-rollback-[\w.-]*\w/) ?? [];
  expect(command, said).toBeDefined();
  expect(await box.sh(`${command} >/dev/null; git rev-parse HEAD`)).toBe(head);
});

test('a rollback that leaves HEAD alone does not mention it', async () => {
  const said = await mount().sh(
    `${REPOSITORY}; ck $a; echo edit >main.c; git add .; git pack-refs --all; rb $a 2>&1`,
  );
  expect(said).not.toContain('HEAD');
});

test('a big ignored file that a rollback removed is whole in the automatic checkpoint', async () => {
  const box = mount();
  await box.sh(`${REPOSITORY}; ck $a; head -c 20M /dev/urandom >"$T/big"; cp "$T/big" big`);
  const { saved } = await box.json('rollback', box.env.a!);
  expect(await box.sh('ls')).toBe('main.c\n');
  expect(await box.trySh(`rb ${saved}; cmp big "$T/big"`)).toMatchObject({ code: 0 });
});

test('a rollback can be taken back, even after later work', async () => {
  const box = await mounted();
  await box.sh('echo 1 >f; ck a; echo 2 >f; rb a; echo 3 >f; ck b');
  const names = await box.checkpoints();
  expect(names).toEqual(['a', expect.stringMatching(/^pre-rollback-/), 'b']);
  const seen = await box.sh(`for name in ${names[1]} b a; do rb $name >/dev/null; cat f; done`);
  expect(seen).toBe('2\n3\n1\n');
  expect(await box.checkpoints()).toEqual(names);
});

test.each([
  ['a mode', 'chmod 600 f'],
  ['an xattr', 'setfattr -n user.k -v 1 f'],
  ['an mtime', 'touch -d @1 f'],
  ['an empty directory', 'mkdir d'],
])('unsaved work is saved when it is only %s', async (_, change) => {
  const box = mount();
  await box.sh(`echo 1 >f; ck $a; ${change}`);
  const unsaved = await box.tree(box.dir, ['mtime', 'xattrs']);
  const { saved } = await box.json('rollback', box.env.a!);
  expect(await box.tree(`${box.dir}/.epochfs/checkpoints/${saved}`, ['mtime', 'xattrs'])).toEqual(unsaved);
});

test('a rollback does not touch what did not change, and --touch only what did', async () => {
  const box = mount();
  const untouched = () => box.sh('stat -c "%n %i %x %y %z" same quiet quiet/f');
  await box.sh('mkdir quiet; echo 1 | tee f same quiet/f; touch -d @1000 f; ck $a');
  const before = await untouched();

  expect(await box.sh('echo 2 >f; rb $a >/dev/null; stat -c %Y f')).toBe('1000\n');
  expect(await untouched()).toBe(before);
  expect(
    await box.sh('echo 3 >f; rb $a --touch >/dev/null; find . -name f -mmin -1 ! -path "./quiet/*"; cat f'),
  ).toBe('./f\n1\n');
  expect(await untouched()).toBe(before);
  expect(await box.sh('stat -c %Y .epochfs/checkpoints/$a/f')).toBe('1000\n');
});

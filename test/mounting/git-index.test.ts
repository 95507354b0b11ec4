import { expect, test } from 'vitest';
import { mounted, openWorkspace, type Sandbox, scratch } from '../support/index.js';

/** The files are older than the index, or git would compare their contents whatever it says. */
const commit = (init = '') => `
  git init -q --template= ${init}; mkdir -p d/sub; echo 1 | tee f d/f d/file d/sub/f $'n\\xff' >/dev/null; ln -s f l
  find . -name .git -prune -o -exec touch -hd '1 hour ago' {} +; git add -A; git commit -qm one`;

const dirty = (box: Sandbox, where = '.') =>
  box.sh(`GIT_DISCOVERY_ACROSS_FILESYSTEM=1 git -C ${where} diff-index --name-only HEAD`);

test.each([
  ['of version 2', commit()],
  ['of version 3', `${commit()}; git update-index --skip-worktree d/f`],
  ['of version 4', `${commit()}; git update-index --index-version 4`],
  ['with SHA-256', commit('--object-format=sha256')],
  [
    'with extensions',
    `${commit()}; git -c index.threads=2 update-index --untracked-cache --force-write-index`,
  ],
])('an index %s is clean after a mount and after an unmount', async (_, prepare) => {
  const box = await mounted(prepare);
  expect(await dirty(box)).toBe('');
  expect(await box.sh('git fsck 2>&1')).toBe('');
  expect(await box.status()).toMatchObject({ unsaved: false });
  await box.unmount();
  expect(await dirty(box)).toBe('');
  expect(await box.sh('git fsck 2>&1; ls .git | grep index')).toBe('index\n');
});

test('what was dirty stays dirty, even with its old size and mtime', async () => {
  const box = await mounted(`${commit()}
    sleep 1; touch -r d/f "$T/time"; echo 2 >d/f; touch -r "$T/time" d/f; echo longer >f`);
  expect(await dirty(box)).toBe('d/f\nf\n');
  await box.sh('touch -r d/file "$T/time"; echo 2 >d/file; touch -r "$T/time" d/file');
  await box.unmount();
  expect(await dirty(box)).toBe('d/f\nd/file\nf\n');
});

test('work on either side leaves it clean, and a mount with nothing new takes no checkpoint', async () => {
  const box = await mounted(commit());
  const edit = (name: string) => box.sh(`echo 2 >${name}; touch -d '1 min ago' ${name}; git commit -qam two`);
  await edit('d/f');
  await box.unmount();
  expect(await dirty(box)).toBe('');
  const before = await box.checkpoints();
  await box.mount();
  expect([await dirty(box), await box.checkpoints()]).toEqual(['', before]);
  const { bypassed } = await (await openWorkspace(box)).unmount();
  expect([await dirty(box), bypassed]).toEqual(['', []]);
  await edit('f');
  await box.mount();
  expect(await dirty(box)).toBe('');
});

test('submodules and repositories further down are clean too', async () => {
  const box = await mounted(`
    mkdir "$T/lib"; (cd "$T/lib"; ${commit()})
    mkdir -p apps/one; cd apps/one; ${commit()}
    git -c protocol.file.allow=always submodule -q add "$T/lib" lib; git commit -qm lib`);
  expect([await dirty(box, 'apps/one'), await dirty(box, 'apps/one/lib')]).toEqual(['', '']);
});

test('so is a linked worktree, whose index lies outside the workspace', async () => {
  const box = await mounted(`mkdir "$T/main"; cd "$T/main"; ${commit()}; git worktree add -q "$W"`);
  expect(await dirty(box)).toBe('');
  await box.unmount();
  expect(await dirty(box)).toBe('');
  await box.mount();
  expect([await dirty(box), await dirty(box, '"$T/main"')]).toEqual(['', '']);
});

test('a locked or damaged index is left as it is, and no program of the repository runs', async () => {
  const box = scratch();
  await box.sh(`
    mkdir "$T/main"; (cd "$T/main"; ${commit()}; git worktree add -q "$W/locked"; touch .git/worktrees/locked/index.lock)
    mkdir damaged; (cd damaged; ${commit()}; printf x | dd of=.git/index bs=1 seek=60 conv=notrunc status=none)
    mkdir hooked; cd hooked; ${commit()}; git config core.fsmonitor "touch $T/ran"`);
  const sums = () => box.sh('cd "$T/main/.git/worktrees/locked"; cksum index* "$W/damaged/.git/index"');
  const before = await sums();
  await box.mount();
  expect(await sums()).toBe(before);
  await box.unmount();
  expect([await sums(), await box.sh('ls "$T"')]).toEqual([before, 'main\n']);
});

test.each([1, 2])(
  "after %i mounts and the loss of the store's own index, git's is no bypassed write",
  async (mounts) => {
    const box = await mounted(commit());
    if (mounts > 1) await box.unmount().then(() => box.mount());
    await box.sh('ck a; epochfs gc');
    await box.killDaemons();
    await box.sh('rm -r "$EPOCHFS_HOME"/workspaces/*/store/index', { cwd: '/' });
    await box.mount();
    expect([(await box.status()).problem, await dirty(box)]).toEqual([null, '']);
    expect([(await box.json('unmount')).bypassed, await dirty(box)]).toEqual([[], '']);
  },
);

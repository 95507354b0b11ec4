import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mountsUnder, projectRoot, REPOSITORY, scratch, transcript } from '../support/index.js';

const { Workspace } = await import(join(projectRoot, 'dist/index.js'));

async function monorepo() {
  const box = scratch();
  await box.sh(`${REPOSITORY}; mkdir -p apps/web untracked; echo 1 >apps/web/f; git add apps; git commit -qm two
    find . -name f -exec touch -d '1 hour ago' {} +; git update-index --refresh`);
  return box;
}

test("run in a subdirectory mounts the repository's root, and starts the command where it stood", async () => {
  const box = await monorepo();
  const seen = await box.sh('cd apps/web; exec epochfs run -- git rev-parse --show-toplevel --show-prefix');
  expect([seen, mountsUnder(box.root)]).toEqual([`${box.dir}\napps/web/\n`, [box.dir]]);
});

test('run does not mount a home directory for being a repository', async () => {
  const box = scratch();
  await box.sh(`cd; ${REPOSITORY}; mkdir app; cd app; exec epochfs run -- git rev-parse`);
  expect(mountsUnder(box.root)).toEqual([`${box.env.HOME}/app`]);
});

test('mount refuses a tracked subdirectory, and with --force says what git needs', async () => {
  const box = await monorepo();
  const lines = `
    epochfs mount "$W/apps/web"
    epochfs checkpoint -w "$W/apps/web" 2>&1 | head -1; ls "$EPOCHFS_HOME/workspaces"
    epochfs mount --force "$W/apps/web" 2>&1 | grep -v ^note
    git -C "$W/apps/web" status 2>/dev/null
    epochfs doctor | grep -A1 'git in'
    epochfs run -w "$W/apps/web" -- sh -c 'git rev-parse --show-prefix; git diff-index HEAD'
    epochfs unmount "$W/apps/web" >/dev/null; epochfs mount "$W/apps/web" 2>/dev/null`;
  expect(await transcript(box, lines, box.tmp)).toMatchInlineSnapshot(`
    "
    $ epochfs mount "$W/apps/web"
    error: cannot mount $W/apps/web: it is part of the git repository $W, which git would no longer find from there
    hint: run \`epochfs mount $W\`, or \`epochfs mount --force $W/apps/web\` for only this part
    [exit 1]
    $ epochfs checkpoint -w "$W/apps/web" 2>&1 | head -1; ls "$EPOCHFS_HOME/workspaces"
    error: cannot mount $W/apps/web: it is part of the git repository $W, which git would no longer find from there
    $ epochfs mount --force "$W/apps/web" 2>&1 | grep -v ^note
    warning: from inside the mount, git does not find the repository $W; run \`export GIT_DISCOVERY_ACROSS_FILESYSTEM=1\`, as \`epochfs run\` does for its command
    ✓ Mounted $W/apps/web (ws-xxxxxx, kernel driver)
    $ git -C "$W/apps/web" status 2>/dev/null
    [exit 128]
    $ epochfs doctor | grep -A1 'git in'
    ! git in $W/apps/web: from inside the mount, git does not find the repository $W
        fix: run \`export GIT_DISCOVERY_ACROSS_FILESYSTEM=1\`, as \`epochfs run\` does for its command
    $ epochfs run -w "$W/apps/web" -- sh -c 'git rev-parse --show-prefix; git diff-index HEAD'
    apps/web/
    $ epochfs unmount "$W/apps/web" >/dev/null; epochfs mount "$W/apps/web" 2>/dev/null
    ✓ Mounted $W/apps/web (ws-xxxxxx, kernel driver)
    "
  `);
});

test('a session is refused a tracked subdirectory for the same reason, and leaves no workspace there', async () => {
  const box = await monorepo();
  const script = 'mkdir $T/own; epochfs run -w $T/own -- epochfs mount $W/apps/web';
  expect((await box.trySh(script, { cwd: box.tmp })).stderr).toContain('it is part of the git repository');
  await box.mount();
});

test('an untracked directory and a repository of its own mount without a word about git', async () => {
  const box = await monorepo();
  await box.sh('cd apps/web; git init -q');
  for (const path of ['untracked', 'apps/web']) {
    const result = await box.epochfs('mount', `${box.dir}/${path}`, '--json');
    expect(JSON.parse(result.stdout).warnings).toEqual([]);
  }
});

test('ws-ckpt still takes a subdirectory, and the SDK does when it is told to', async () => {
  const box = await monorepo();
  const path = `${box.dir}/apps/web`;
  for (const command of ['init', 'checkpoint -s one'])
    await box.sh(`ws-ckpt ${command} -w ${path}; epochfs unmount --forget ${path}`);
  await expect(Workspace.mount(path, { home: box.home })).rejects.toHaveProperty('code', 'INVALID_PATH');
  await (await Workspace.mount(path, { home: box.home, allowSubdirectory: true })).close();
  expect(mountsUnder(box.root)).toEqual([path]);
});

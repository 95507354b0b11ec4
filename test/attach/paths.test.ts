import {
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkContent, checkPlace } from '../../src/home/paths.js';
import { Registry } from '../../src/home/registry.js';
import { mounted, mountsUnder, needsRoot, openWorkspace, projectRoot, scratch } from '../support/index.js';

// Through the library, so that a broken guard mounts nothing.
test('places that must not become workspaces are refused', () => {
  const box = scratch();
  vi.stubEnv('HOME', join(box.tmp, 'users/me'));
  onTestFinished(() => void vi.unstubAllEnvs());
  const registry = new Registry(join(box.tmp, 'data/state'));
  registry.register(join(box.tmp, 'code/app'));
  const check = (path: string) => () => checkPlace(registry, path);
  for (const path of ['/', '/etc', '/etc/ssl', '/usr', '/usr/lib/x', '/home', '/tmp', '/var', '/proc/1'])
    expect(check(path)).toThrow('it is a system directory');
  for (const [path, reason] of Object.entries({
    'users/me': 'the home directory',
    users: 'the home directory',
    data: 'it holds the store',
    'data/state/x': 'it lies inside the store',
    code: 'it holds another workspace',
    'code/app/src': 'it lies inside another workspace',
  }))
    expect(check(join(box.tmp, path))).toThrow(reason);
  expect(check(projectRoot)).toThrow('which the server runs from');
  for (const path of ['/srv/app', join(box.tmp, 'users/me/app'), join(box.tmp, 'code/app2')])
    expect(check(path)).not.toThrow();
  writeFileSync(join(box.tmp, 'file'), '');
  expect(() => checkContent(join(box.tmp, 'file'))).toThrow('it is not a directory');
});

test('paths may be long, odd and reached through links, and PATH may lead into the mount', async () => {
  const box = scratch();
  const odd = ` -a,b\\040 'c'\n日本${'x'.repeat(120)} `;
  const directory = join(box.tmp, odd);
  mkdirSync(directory);
  symlinkSync(directory, join(box.tmp, 'link'));
  const PATH = `${box.tmp}/link/node_modules/.bin:${box.env.PATH}`;
  const script = `epochfs mount link/; echo 1 >link/f; ck -w link a; echo 2 >link/f; rb -w "$ODD" a
    epochfs unmount link --forget --json >result; ls -A link; cat link/f`;
  const env = { PATH, ODD: odd, EPOCHFS_HOME: join(box.home, odd) };
  expect(await box.sh(script, { cwd: box.tmp, env })).toMatch(/\nf\n1\n$/);
  expect(mountsUnder(box.root)).toEqual([]);
});

test('a mount that has just served a checkpoint serves none once it is unmounted lazily', async () => {
  const box = await mounted();
  const ws = await openWorkspace(box);
  const held = openSync(box.dir, 'r');
  onTestFinished(() => closeSync(held));
  await ws.checkpoint();
  await box.sh('fusermount3 -uz "$W"', { cwd: '/' });
  await expect(ws.checkpoint()).rejects.toMatchObject({ code: 'NOT_MOUNTED' });
});

test('a mount that has just served a checkpoint serves none while its parent is elsewhere', async () => {
  const box = scratch();
  const seen = await box.sh(`
    mkdir -p $T/here/app; epochfs mount $T/here/app >&2; epochfs checkpoint -w $T/here/app a >&2
    mv $T/here $T/there; epochfs checkpoint -w $T/here/app b 2>&1 || true; mv $T/there $T/here`);
  expect(seen).toContain('has been moved');
});

test('a workspace whose parent has moved says so, and works again once it is back', async () => {
  const box = scratch();
  const [here, there] = [join(box.tmp, 'here'), join(box.tmp, 'there')];
  const complaint = async (command: string) => (await box.epochfs(command, `${here}/app`)).stderr;
  await box.sh('mkdir -p $T/here/app; epochfs mount $T/here/app; echo 1 >$T/here/app/f');
  renameSync(here, there);
  expect(await complaint('unmount')).toContain(`has been moved to ${there}/app while mounted`);
  symlinkSync(there, here);
  expect(await complaint('unmount')).toContain(`${here} has become a symbolic link`);
  rmSync(here);
  renameSync(there, here);
  expect(await box.sh('epochfs unmount $T/here/app >&2; cat $T/here/app/f')).toBe('1\n');
  renameSync(here, there);
  expect((await box.epochfs('status')).stdout).toContain('has been moved or deleted');
  expect(await complaint('unmount')).toBe('');
});

test('a covered directory that was deleted comes back from the store', async () => {
  const box = await mounted('echo 1 >f');
  const script = 'echo 2 >$W/g; fusermount3 -u $W; rm -r $W; epochfs mount $W >&2; cat $W/f $W/g';
  expect(await box.sh(script, { cwd: box.tmp })).toBe('1\n2\n');
});

test('of several mounts at once, one mounts and all succeed', async () => {
  const box = scratch();
  await box.sh('echo 1 >f');
  const results = await Promise.all([1, 2, 3].map(() => box.json('mount')));
  expect(results.map(({ already_mounted }) => already_mounted).sort()).toEqual([false, true, true]);
  expect(mountsUnder(box.root)).toEqual([box.dir]);
});

test('a mount whose command is killed during the import does not go on behind its back', async () => {
  const box = scratch();
  await box.sh('seq 3000 | xargs touch');
  const program = `
    const { Workspace } = await import(process.argv[1]);
    await Workspace.mount(process.env.W, { onProgress: () => process.kill(process.pid, 'SIGKILL') });`;
  await box.spawn(['node', '--input-type=module', '-e', program, `${projectRoot}/dist/index.js`]).result();
  // This waits its turn behind the import.
  expect((await box.json('unmount')).was_mounted).toBe(false);
  expect(readdirSync(box.dir)).toHaveLength(3000);
});

test("a directory of a container's image is mounted, although it cannot be renamed", async (context) => {
  needsRoot(context);
  const box = scratch();
  await box.sh(
    `mount -t tmpfs tmpfs $T; cd $T; mkdir -p lower/{d/e/empty,gone/deep} upper work
    echo 1 | tee lower/{d/e/f,gone/deep/f} >/dev/null; ln lower/gone/deep/{f,link}; chmod 750 lower/d/e
    mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work,redirect_dir=off $W`,
    { cwd: '/' },
  );
  await box.mount();
  await box.sh('rm -r gone; echo 2 >d/new');
  const tree = await box.tree(box.dir, ['mtime']);
  expect(await box.json('unmount')).toMatchObject({ bypassed: [], warnings: [] });
  expect(await box.tree(box.dir, ['mtime'])).toEqual(tree);
});

test('a directory that holds a mount is refused, and root is warned of locking its owner out', async (context) => {
  needsRoot(context);
  const box = scratch();
  await box.sh('mkdir m; mount -t tmpfs tmpfs m; chown 77 .');
  expect((await box.epochfs('mount', box.dir)).stderr).toContain('it holds another mount');
  await box.sh('umount m');
  expect((await box.json('mount')).warnings).toEqual([expect.stringContaining('--allow-other')]);
});

import { expect, test } from 'vitest';
import { mounted, mountsUnder, scratch, sharedServer, type TreeDetail } from '../support/index.js';

const server = sharedServer();

const EVERY_TYPE = `
  mkdir -p d/sub empty; seq 300000 >d/big; echo 1 >f; ln f d/twin; ln -s f l; ln -s /absent dangling; mkfifo p
  echo bytes >$'n\\xff'; truncate -s 3M sparse; echo end >>sparse; chmod 4711 f; chmod 1770 empty
  setfattr -n user.k -v 1 f d; setfacl -m u:1234:r d/big; setfacl -d -m g:99:rx d/sub
  echo locked >d/sub/f; chmod 444 d/sub/f; chmod 555 d/sub; touch -hd @1.000000001 l d`;

const ALL: TreeDetail[] = ['mtime', 'xattrs', 'owner', 'links'];

test('a mount shows the directory exactly as it was, and an unmount leaves it so', async () => {
  const box = scratch();
  await box.sh(`${EVERY_TYPE}; chmod 750 .`);
  const root = () => box.sh('stat -c "%a %u:%g" .');
  const [before, rootBefore] = [await box.tree(box.dir, ALL), await root()];

  await box.mount();
  expect(await box.sh('findmnt -no FSTYPE "$W"')).toBe('fuse.epochfs\n');
  expect([await box.tree(box.dir, ALL), await root()]).toEqual([before, rootBefore]);

  await box.unmount();
  expect(mountsUnder(box.root)).toEqual([]);
  expect([await box.tree(box.dir, ALL), await root()]).toEqual([before, rootBefore]);
});

const EDITS = `
  echo 2 >>f; rm d/twin; ln d/big big-twin; ln -sfn d l; rm p; mkdir p; rmdir empty; echo file >empty; mv $'n\\xff' $'n\\xfe'
  setfattr -x user.k d; setfacl -b d/big; chmod 755 d/sub; mv d/sub moved; chmod 500 moved
  touch -r sparse "$T/time"; printf X | dd of=sparse conv=notrunc; touch -r "$T/time" sparse`;

test('an unmount brings the plain directory up to date with every kind of change', async () => {
  const box = await server.mounted(EVERY_TYPE);
  await box.sh(EDITS);
  const edited = await box.tree(box.dir, ALL);
  await box.unmount();
  expect(await box.tree(box.dir, ALL)).toEqual(edited);
});

test('the next mount takes in every kind of change made meanwhile, and history stays', async () => {
  const box = await mounted(EVERY_TYPE);
  await box.sh('ck a');
  const before = await box.tree(box.dir, ALL);
  await box.unmount();
  await box.sh(EDITS);
  const edited = await box.tree(box.dir, ALL);

  await box.mount();
  expect(await box.tree(box.dir, ALL)).toEqual(edited);
  await box.sh('rb a');
  expect(await box.tree(box.dir, ALL)).toEqual(before);
});

test('inode numbers last across mounts, and none is used twice', async () => {
  const box = await mounted(EVERY_TYPE);
  const gone = await box.sh('mkdir made; touch made/f; ck a >&2; touch away; stat -c %i away; rb a >&2');
  const before = await box.tree(box.dir, ['inode']);
  await box.unmount();
  await box.mount();
  expect(await box.tree(box.dir, ['inode'])).toEqual(before);

  const fresh = await box.sh('touch new{1..50}; stat -c %i new*');
  const old = [gone.trim(), ...Object.values(before).map((line) => line.split('inode=')[1])];
  expect(fresh.split('\n').filter((inode) => old.includes(inode))).toEqual([]);
});

test('a process that stands in the directory stops a mount; with --force its writes are kept and reported', async () => {
  const box = await server.scratch();
  await box.sh('mkdir d; echo 1 | tee f d/f');
  const bystander = box.start('echo ready; read; echo top >bypassed');
  const below = box.start('cd d; echo ready; read; echo new >added; echo edited >f');
  for (const job of [bystander, below]) await job.printed('ready');

  const refused = await box.epochfs('mount', box.dir);
  expect(refused.code).toBe(1);
  for (const word of [bystander.pid, below.pid, 'bash', '--force'])
    expect(refused.stderr).toContain(`${word}`);
  expect(await box.sh('ls -A')).toBe('d\nf\n');

  await box.mount('--force');
  for (const job of [bystander, below]) {
    job.send();
    await job.output();
  }
  await box.sh('echo mounted >f');
  const said = await box.sh('epochfs unmount "$W" 2>&1', { cwd: box.tmp });
  for (const path of ['bypassed', 'd/added', 'd/f']) expect(said).toContain(path);
  expect(await box.sh('cat f bypassed d/added')).toBe('mounted\ntop\nnew\n');
  expect(said).toContain((await box.sh('grep -rl edited d')).trim());
});

test('a file written both through the mount and past it keeps both versions', async () => {
  const box = await server.scratch();
  const bystander = box.start('mkdir d; cd d; echo 1 >f; echo ready; read; echo past >f');
  await bystander.printed('ready');
  await box.mount('--force');
  await box.sh('echo through >d/f');
  bystander.send();
  await bystander.output();

  expect(await box.sh('epochfs unmount "$W" 2>&1', { cwd: box.tmp })).toContain('d/f');
  expect(await box.sh('grep -rh "" . | sort')).toBe('past\nthrough\n');
});

test('an unmount is refused while a process uses the mount, which goes on working', async () => {
  const box = await server.mounted();
  const user = box.start('exec 3>log; cd /; echo ready; read; echo late >&3');
  await user.printed('ready');
  expect(await box.epochfs('unmount', box.dir)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${user.pid}`),
  });
  user.send();
  await user.output();
  await box.unmount();
  expect(await box.sh('cat log')).toBe('late\n');
});

test('a server started from inside the workspace does not walk into its own mount', async () => {
  const box = scratch();
  await box.sh('echo 1 >f; ln -s "$W" before; epochfs mount . --force');
  const seen = await box.sh(
    'ln -s "$W" self; ls -lR >&2; ck a >&2; rm self; rb a >&2; cat self/before/self/f',
  );
  expect(seen).toBe('1\n');
  await box.unmount();
  expect(await box.sh('ls -A')).toBe('before\nf\nself\n');
});

test.each([
  ['directly', '"$W/state"'],
  ['through a symbolic link', '"$T/link/state"'],
])('a state directory that lies in the workspace %s is refused at the start', async (_, home) => {
  const box = scratch();
  await box.sh('echo 1 >f; ln -s "$W" "$T/link"');
  const result = await box.trySh(`EPOCHFS_HOME=${home} epochfs mount "$W"`, { cwd: box.tmp });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('EPOCHFS_HOME') });
  expect(mountsUnder(box.root)).toEqual([]);
  expect(await box.sh('ls -A')).toBe('f\n');
});

test("the user's own files are safe when they have the names that epochfs uses", async () => {
  for (const name of ['.epochfs', '.epochfs-originals', 'EPOCHFS-NOT-MOUNTED.txt']) {
    const box = scratch();
    await box.sh(`echo 1 >f; echo mine >${name}`);
    const before = await box.tree();
    const { code, stderr } = await box.epochfs('mount', box.dir);
    if (code === 0) await box.unmount();
    else expect(stderr).toContain(name);
    expect(await box.tree(), name).toEqual(before);
  }
});

test('a file made in the mount under a name that epochfs uses is refused, or survives the unmount', async () => {
  const box = await server.mounted('echo 1 >f');
  await box.trySh('echo mine >EPOCHFS-NOT-MOUNTED.txt');
  await box.trySh('mkdir .epochfs-originals; echo mine >.epochfs-originals/f');
  const before = await box.tree();
  await box.unmount();
  expect(await box.tree()).toEqual(before);
});

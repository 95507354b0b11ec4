/** `export` to a tar archive, as real readers unpack it. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import {
  atTerminal,
  isRoot,
  longTest,
  mounted,
  openWorkspace,
  sharedFixture,
  transcript,
  type TreeDetail,
  until,
} from '../support/index.js';
import { FIRST_SEGMENT, flip, storePath } from './damage.js';

const DETAILS: TreeDetail[] = ['mtime', 'xattrs', 'owner', 'links'];
const UNPACK = `tar -xp --xattrs --xattrs-include='*' --warning=no-timestamp`;
const CONTENT = `
  long=$(printf 'x%.0s' {1..255}); mkdir -p d/empty locked $long/$long $'dir\\xff'
  echo deep >$long/$long/$long; ln $long/$long/$long twin; ln twin d/triplet; ln -s $long/$long far
  for n in 88 89 90 91 92 98 99 100 101; do touch \${long:0:n} é\${long:0:n}; done
  echo odd >$'dir\\xff/n\\xfe'; ln $'dir\\xff/n\\xfe' odd-twin; ln -s $'\\xfd'$long odd-link; touch $'a\\nb' 文件 ./-x
  ln -s /nowhere link; ln -P link link-twin; mkfifo pipe; echo x >locked/x; touch none; chmod 400 none
  for size in 511 512 262144 262145 3000000; do head -c $size /dev/urandom >size-$size; done
  truncate -s 1M sparse; echo middle >>sparse; truncate -s 3M sparse
  setfattr -n 'user.a=b%' -v 0x00ff0a3d twin; setfacl -m u:1234:r sparse; setfacl -d -m u:1234:rx d/empty
  touch -d @-1.25 size-511; touch -d @0 size-512; touch -d @9000000000.000000001 size-262144
  chmod 4755 twin; chmod 1777 d; chmod 555 locked
  ${isRoot ? 'mknod device c 259 70000; chown 4000000000:3000000 none' : ''}`;

const fixture = sharedFixture();

/** An archive has no entry for the root. */
async function treeOf(box, directory: string, details = DETAILS) {
  const { '.': root, ...tree } = await box.tree(directory, details);
  return tree;
}

test('a file, a compressed file and a stream all unpack to the exact tree', async () => {
  const { box, ws } = fixture();
  await box.sh(`${CONTENT}; ck whole`);
  const tree = await treeOf(box, box.dir);
  await box.sh('echo later >>twin; rm link');
  const { stderr, code } = await box.trySh(`cd $T; mkdir a b c
    epochfs export -w $W whole new/a.tar; ${UNPACK} -f new/a.tar -C a
    epochfs export -w $W whole b.TGZ; ${UNPACK} -zf b.TGZ -C b
    epochfs export -w $W whole - | tee c.tar | LC_ALL=C ${UNPACK} -C c; cmp c.tar new/a.tar; test ! -e ./-`);
  expect([code, stderr]).toEqual([0, '']);
  for (const name of ['a', 'b', 'c']) expect(await treeOf(box, join(box.tmp, name))).toEqual(tree);
  if (isRoot) expect(await box.sh('stat -c %Hr:%Lr $T/a/device')).toBe('259:70000\n');
  expect(await box.sh('stat -c %a $T/new/a.tar; ls -A $T/new')).toBe('600\na.tar\n');
  const streamed = await buffer(ws.exportStream('whole'));
  expect(streamed.equals(readFileSync(join(box.tmp, 'c.tar')))).toBe(true);

  await box.sh(`python3 -c 'import sys, tarfile; tarfile.open("c.tar").extractall("python")'`, {
    cwd: box.tmp,
  });
  expect(await treeOf(box, join(box.tmp, 'python'), [])).toEqual(await treeOf(box, join(box.tmp, 'a'), []));
});

test('it replaces nothing unasked, and says what it refuses or leaves out', async () => {
  const { box, ws } = fixture();
  await box.sh(`echo 1 >f; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("s")'`);
  const lines = `
    mkdir $T/r $T/r/dir.tar; echo mine >$T/r/a.tar
    epochfs export live $T/r/a.tar; cat $T/r/a.tar
    epochfs export live $T/r/a.tar --force; tar -tf $T/r/a.tar
    rm s; epochfs export live $T/r/dir.tar --force
    epochfs export live $T/r/dir.tar/; ls $T/r/dir.tar
    epochfs export live inside.tar
    epochfs export live $T/r/a.tar.xz
    epochfs export nothing $T/r/b.tar 2>/dev/null
    epochfs export live - --json
    ls -A $T/r`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ mkdir $T/r $T/r/dir.tar; echo mine >$T/r/a.tar
    $ epochfs export live $T/r/a.tar; cat $T/r/a.tar
    error: cannot export to $T/r/a.tar: it exists
    hint: choose another name, or add --force to replace it
    mine
    $ epochfs export live $T/r/a.tar --force; tar -tf $T/r/a.tar
    warning: s is a socket, and is left out
    ✓ Exported live to $T/r/a.tar (1 entry, 2 B)
    f
    $ rm s; epochfs export live $T/r/dir.tar --force
    error: cannot export to $T/r/dir.tar: it exists, and is no file
    hint: choose another name, or end it in a slash for a directory
    [exit 1]
    $ epochfs export live $T/r/dir.tar/; ls $T/r/dir.tar
    ✓ Exported live to $T/r/dir.tar (1 entry, 2 B)
    f
    $ epochfs export live inside.tar
    error: cannot export to $W/inside.tar: it lies inside the workspace $W
    hint: name a new archive, or a new or empty directory, outside the workspaces and the store
    [exit 1]
    $ epochfs export live $T/r/a.tar.xz
    error: cannot export to $T/r/a.tar.xz: only a directory, a .tar or a .tar.gz can be written
    hint: pipe \`epochfs export REF -\` or \`exportStream\` onwards, or end the name in a slash for a directory
    [exit 1]
    $ epochfs export nothing $T/r/b.tar 2>/dev/null
    [exit 1]
    $ epochfs export live - --json
    error: the archive and the JSON cannot both go to standard output
    hint: add --help to see the usage
    [exit 2]
    $ ls -A $T/r
    a.tar
    dir.tar
    "
  `);
  expect(await atTerminal(box, 'epochfs export -w $W live - || echo "exit $?"')).toMatch(
    /not written to a terminal[^]*exit 2/,
  );
  await expect(ws.export('live', '-')).rejects.toMatchObject({ code: 'INVALID_PATH' });
});

test('a size of over 8 GiB is told exactly, and an export that is stopped leaves no file', async () => {
  const { box } = fixture();
  await box.sh('truncate -s 9663676417 huge; mkdir $T/stopped');
  const listing = await box.trySh('epochfs export live - | head -c 10240 | tar -tv');
  expect(listing.stdout).toMatch(/ 9663676417 .* huge\n/);
  const job = box.start('exec epochfs export live $T/stopped/a.tar.gz');
  const names = () => box.sh('ls -A $T/stopped');
  await until('the draft', async () => (await names()) !== '');
  expect(await names()).toMatch(/^\.epochfs-export-[\w-]+\n$/);
  job.kill();
  await until('the draft to go', async () => (await names()) === '');
});

longTest('a file of over 8 GiB comes through whole', async () => {
  const { box } = fixture();
  await box.sh('truncate -s 9G huge; echo end >>huge; echo after >next');
  expect(await box.sh('epochfs export live - | tar -xO | tail -c 10', { timeout: 600_000 })).toBe(
    'end\nafter\n',
  );
});

test('it has no hidden, excluded or damaged file, and has what a lazy clone had yet to fetch', async () => {
  const box = await mounted();
  await box.sh(`echo secret >.env; echo 1 >log; { seq 200000; echo precious-bytes; } >big; echo fine >last; ck one
    epochfs fork $T/fork --hide .env; epochfs exclude log`);
  const listed = (flags: string) => box.trySh(`epochfs export ${flags} - | tar -t | xargs`);
  expect(await listed('-w $T/fork live')).toMatchObject({ code: 0, stdout: 'big last log\n' });
  expect(await box.epochfs('export', '-w', 'fork', 'one', '-')).toMatchObject({ code: 1, stdout: '' });
  expect(await listed('one')).toMatchObject({
    stdout: '.env big last\n',
    stderr: 'warning: log has no history, and is left out\n',
  });
  await box.sh(
    `epochfs push $T/remote; epochfs clone --lazy $T/remote $T/clone
    epochfs export -w $T/clone one - | tar -xO big | cmp - big`,
    { env: { EPOCHFS_PASSWORD: 'test' } },
  );

  const damaged = await mounted();
  await damaged.sh('{ seq 200000; echo precious-bytes; } >big; echo fine >last; ck one');
  flip(storePath(damaged, FIRST_SEGMENT), 'precious-bytes');
  expect(await damaged.trySh('epochfs export one - | tar -xO')).toMatchObject({
    code: 1,
    stdout: 'fine\n',
    stderr: expect.stringContaining('cannot read big'),
  });
  const workspace = await openWorkspace(damaged);
  await expect(buffer(workspace.exportStream('one'))).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
  expect(await workspace.export('one', join(damaged.tmp, 'a.tar'))).toMatchObject({
    ok: false,
    entries: 1,
    damaged: [{ path: 'big' }],
  });
});

import { expect, test } from 'vitest';
import { openWorkspace, sharedMount } from '../support/index.js';

const mount = sharedMount();

const START = `
  mkdir -p d/sub e; echo A >f; echo G >g; echo inner >d/x; echo deep >d/sub/y; ln f e/twin; ln -s f l
  setfattr -n user.k -v old f; seq 60000 >big`;

/** Asks by name before it lists anything: a listing would refresh what the kernel has cached. */
const PROBE = `
  import zlib
  def see(call, *args):
      try: return call(*args)
      except OSError as error: return errno.errorcode[error.errno]
  def attributes(path):
      info = os.lstat(path)
      return [stat.filemode(info.st_mode), info.st_ino, info.st_nlink, info.st_size, info.st_mtime_ns]
  def xattrs(path): return {name: os.getxattr(path, name) for name in os.listxattr(path)}
  def acl(path): return os.getxattr(path, "system.posix_acl_access")
  def checksum(path): return zlib.crc32(read(path))
  def listing(path): return sorted((entry.name, entry.inode(), entry.is_dir()) for entry in os.scandir(path))
  paths = ". f g l big new new/x d d/x d/new d/sub d/sub/y e e/twin e/new e/x e/sub e/sub/y".split()
  report({f"{call.__name__} {path}": see(call, path)
          for call in [attributes, os.readlink, checksum, xattrs, acl, listing] for path in paths})`;

const changes = {
  'a file grows': 'echo BBBB >f',
  'a file shrinks': ': >big',
  'bytes change under the same size and mtime':
    'touch -r big "$T/time"; printf X | dd of=big bs=1 seek=200000 conv=notrunc; touch -r "$T/time" big',
  'a hole is punched': 'fallocate -p -o 5000 -l 100000 big',
  'a file is removed': 'rm g',
  'files are added': 'touch new d/new e/new',
  'a file is replaced by rename': 'sed -i s/G/H/ g',
  'a file is made and removed again': 'touch new; rm new; chmod 600 g',
  'two files swap names': 'mv f new; mv g f; mv new g',
  'a link is pointed elsewhere': 'ln -sfn g l',
  'modes and times change': 'chmod 700 f d; touch -d @1 g e; touch -hd @2 l',
  "the root's own attributes change": 'touch -d @1 .',
  'xattrs change': 'setfattr -n user.k -v new f; setfattr -n user.added -v 1 d',
  'an ACL is set': 'setfacl -m u:1234:r g',
  'a hard link is added': 'ln g e/new',
  'a hard link is removed': 'rm e/twin',
  'a file is written through its other name': 'echo more >>e/twin',
  'a hard link is broken': 'rm e/twin; cp f e/twin',
  'a directory is removed': 'rm -r d',
  'a directory is made again': 'rm -r d; mkdir d; echo other >d/x',
  'a directory is renamed': 'mv d new',
  'a directory moves to another parent': 'mv d/sub e/sub; echo edit >e/sub/y',
  'two directories swap names': 'mv d new; mv e d; mv new e',
  'a directory and its child swap places': 'mv d/sub new; mv d new/sub; mv new d',
  'a file becomes a directory, and a directory a link': 'rm g; mkdir g; rm -r d; ln -s e d',
};

test.each(Object.entries(changes))(
  'no cache outlives a rollback, there or back, after %s',
  async (_, change) => {
    const box = mount();
    const workspace = await openWorkspace(box);
    await box.sh(START);
    const before = await box.python(PROBE);
    await workspace.checkpoint({ name: box.env.a });
    await box.sh(change);
    const after = await box.python(PROBE);
    expect(after).not.toEqual(before);

    const { saved } = await workspace.rollback(box.env.a);
    expect(await box.python(PROBE)).toEqual(before);
    await workspace.rollback(saved);
    expect(await box.python(PROBE)).toEqual(after);
  },
);

test('caches follow a rollback from one line of history to another', async () => {
  const box = mount();
  const workspace = await openWorkspace(box);
  const save = async (script: string) => {
    await box.sh(script);
    await workspace.checkpoint({ name: `line-${states.length}` });
    states.push(await box.python(PROBE));
  };
  const states: unknown[] = [];
  await save(START);
  await save('echo left >f; mv d new');
  await save('rm g; touch e/new');
  await workspace.rollback('line-0');
  await save('echo right >g; rm -r d/sub; echo file >new');

  for (const state of [2, 3, 1, 3, 0, 2]) {
    await workspace.rollback(`line-${state}`);
    expect(await box.python(PROBE), `line-${state}`).toEqual(states[state]);
  }
});

test('a write through a descriptor from before the rollback is a new change', async () => {
  const seen = await mount().sh(`
    echo A >f; touch g; ck $a >/dev/null
    echo BBBB >f; rm g; cat f; ls g 2>/dev/null || echo no g
    exec 3>>f; rb $a >/dev/null; cat f; ls g
    echo late >&3; cat f; echo saved; cat .epochfs/checkpoints/$a/f`);
  expect(seen).toBe('BBBB\nno g\nA\ng\nA\nlate\nsaved\nA\n');
});

test('an append to a log that was held open lands at its end, with no zeros', async () => {
  const seen = await mount().sh(
    'echo A >f; ck $a >&2; exec 3>>f; echo BBBB >&3; rb $a >&2; echo late >&3; cat f',
  );
  expect(seen).toBe('A\nlate\n');
});

test('an append to a log that a rollback made longer overwrites nothing', async () => {
  const seen = await mount().sh('echo AAAA >f; ck $a >&2; exec 3>>f; : >f; rb $a >&2; echo late >&3; cat f');
  expect(seen).toBe('AAAA\nlate\n');
});

test('a name that a rollback freed can be made again, and one that it brought back cannot', async () => {
  const seen = await mount().sh(`
    mkdir back; ck $a >&2; rmdir back; mkdir freed; ls -d back freed >&2 || true; rb $a >&2
    mkdir freed && echo made; mkdir back || echo refused`);
  expect(seen).toBe('made\nrefused\n');
});

test('a new inode that a recovery makes has the xattrs of the version that it brings back', async () => {
  const seen = await mount().sh(`
    echo old >f; setfattr -n user.k -v kept f; ln f twin; ck $a >&2
    rm f; setfattr -x user.k twin; echo new >twin; epochfs recover f >&2
    getfattr --only-values -n user.k f; [ f -ef twin ] || echo ' in another inode'`);
  expect(seen).toBe('kept in another inode\n');
});

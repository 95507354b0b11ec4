import { expect, test } from 'vitest';
import { sharedMount, type TreeDetail } from '../support/index.js';

const mount = sharedMount();

test('it can be entered, but ls, find, tar and git do not see it', async () => {
  const seen = await mount().sh(`
    touch f; (cd .epochfs/checkpoints)
    ls -A; find . -mindepth 1; tar -c . | tar -t; git init -q; git status --porcelain --ignored`);
  expect(seen).toBe('f\n./f\n./\n./f\n?? f\n');
});

test('it shows a checkpoint as it was, whatever happens to the live tree', async () => {
  const box = mount();
  const details: TreeDetail[] = ['mtime', 'xattrs', 'links'];
  await box.sh(`
    mkdir -p d/sub; seq 50000 >d/sub/f; ln d/sub/f twin; ln -s d/sub/f l; mkfifo p; setfattr -n user.k -v 1 twin
    printf '#!/bin/sh\\necho old\\n' >run; chmod +x run; ck $a`);
  const before = await box.tree(box.dir, details);
  await box.sh('echo changed >twin; setfattr -x user.k twin; mv d e; rm l run; touch new');
  expect(await box.tree(`${box.dir}/.epochfs/checkpoints/${box.env.a}`, details)).toEqual(before);
  expect(await box.sh('.epochfs/checkpoints/$a/run')).toBe('old\n');
});

// Were their inode numbers equal, diff and cp would take the two versions for one file.
test('diff tells an old version from the live one, and cp brings it back', async () => {
  const seen = await mount().sh(`
    mkdir d; echo old >d/f; ck $a >&2; echo new >d/f; ck $b >&2; old=.epochfs/checkpoints/$a
    diff -rq $old . >&2 || echo differs; diff -rq $old .epochfs/checkpoints/$b >&2 || echo differs
    cp -a $old/d/f d/f; echo more >>d/f; cat d/f`);
  expect(seen).toBe('differs\ndiffers\nold\nmore\n');
});

test('mkdir takes a checkpoint, and refuses a name that is taken', async () => {
  const box = mount();
  const seen = await box.sh(`
    echo 1 >f; mkdir .epochfs/checkpoints/$a; echo 2 >f
    mkdir .epochfs/checkpoints/$a 2>&1 | grep -o 'File exists' || true
    cat .epochfs/checkpoints/$a/f; rb $a >&2; cat f`);
  expect(seen).toBe('File exists\n1\n1\n');
  expect(await box.checkpoints()).toContain(box.env.a);
});

test('a checkpoint taken by mkdir holds mapped writes', async () => {
  const seen = await mount().python(`
    view, path = mmap.mmap(create("f", b"."), 1), ".epochfs/checkpoints/" + os.environ["a"]
    view[:] = b"A"
    os.mkdir(path)
    report(read(path + "/f"))`);
  expect(seen).toEqual(['A']);
});

test('it follows checkpoints as they are made, deleted and made again under one name', async () => {
  const box = mount();
  const seen = await box.sh(`
    look() { cat .epochfs/checkpoints/$a/f 2>/dev/null || echo absent; ls .epochfs/checkpoints | grep -cx $a || true; }
    look; echo 1 >f; ck $a >&2; look; epochfs delete $a >&2; look; echo 2 >f; ck $a >&2; look`);
  expect(seen).toBe('absent\n0\n1\n1\nabsent\n0\n2\n1\n');
  const listed = (await box.sh('ls -A .epochfs/checkpoints')).trim().split('\n');
  expect(listed.sort()).toEqual((await box.checkpoints()).sort());
});

test('nothing done in it changes or destroys history', async () => {
  const box = mount();
  await box.sh('mkdir d empty; echo 1 >f; setfattr -n user.k -v 1 f; ck $a');
  const details: TreeDetail[] = ['mtime', 'xattrs', 'links'];
  const [before, names] = [await box.tree(box.dir, details), await box.checkpoints()];

  const accepted = await box.python(`
    top = ".epochfs/checkpoints"
    old = f"{top}/{os.environ['a']}"
    f = old + "/f"
    def overwrite(path): os.write(os.open(path, os.O_WRONLY), b"x")
    def punch(path): fallocate(os.open(path, os.O_WRONLY), PUNCH_HOLE | KEEP_SIZE, 0, 1)
    def temporary(path): os.open(path, os.O_TMPFILE | os.O_RDWR)
    for call, *args in [
        (write, f), (overwrite, f), (punch, f), (os.truncate, f, 0), (os.chmod, f, 0), (os.utime, f),
        (os.setxattr, f, "user.k", b"2"), (os.removexattr, f, "user.k"), (os.unlink, f), (os.rmdir, old + "/d"),
        (write, old + "/new"), (os.mkdir, old + "/new"), (os.symlink, "f", old + "/new"), (temporary, old),
        (os.link, f, "stolen"), (os.link, "f", old + "/new"), (os.rename, f, "stolen"), (os.rename, "f", f),
        (renameat2, "f", f, RENAME_EXCHANGE), (os.rmdir, old), (os.rename, old, top + "/other"),
        (os.rename, old, "stolen"), (os.rename, "empty", old), (write, top + "/file"), (os.rmdir, top),
        (write, ".epochfs/file"), (os.mkdir, ".epochfs/dir"), (os.chmod, ".epochfs", 0), (os.rmdir, ".epochfs"),
        (os.rename, ".epochfs", "stolen"), (os.rename, "empty", ".epochfs"), (renameat2, "d", ".epochfs", RENAME_EXCHANGE),
    ]:
        result = attempt(call, *args)
        if result not in ("EROFS", "EPERM", "EACCES", "EXDEV", "EBUSY", "ENOTSUP", "EINVAL"): report(f"{call.__name__}{args}: {result}")`);
  expect(accepted).toEqual([]);
  expect((await box.trySh('rm -rf .epochfs')).code).toBe(1);

  expect(await box.checkpoints()).toEqual(names);
  expect(await box.tree(`${box.dir}/.epochfs/checkpoints/${box.env.a}`, details)).toEqual(before);
  expect(await box.tree(box.dir, details)).toEqual(before);
});

test('a store to a mapping of an old file changes no version of it', async () => {
  const box = mount();
  await box.sh('echo 1 >f; ck $a');
  const seen = await box.python(`
    old = f".epochfs/checkpoints/{os.environ['a']}/f"
    def store():
        view = mmap.mmap(os.open(old, os.O_RDWR), 1)
        view[:] = b"2"
        view.flush()
    report(attempt(store) != "ok", read("f"))
    fd = os.open(old, os.O_RDONLY)
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
    report(os.read(fd, 10))`);
  expect(seen).toEqual([true, '1\n', '1\n']);
});

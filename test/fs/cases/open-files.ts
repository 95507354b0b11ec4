import { readdir, rename, rm, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import type { Cases } from '../case.js';

export const openFiles: Cases = {
  async 'an unlinked file can still be read, written and changed'({ python }) {
    const seen = await python(`
      fd = create("f", b"before")
      os.unlink("f")
      os.pwrite(fd, b" and after, cut", 6); os.ftruncate(fd, 16); os.fchmod(fd, 0o600)
      info = os.fstat(fd)
      report(uncached(f"/proc/self/fd/{fd}"), info.st_nlink, stat.filemode(info.st_mode), os.listdir())`);
    expect(seen).toEqual(['before and after', 0, '-rw-------', []]);
  },

  async 'an open file does not keep its directory from being removed'({ sh }) {
    expect(await sh('mkdir d; echo kept >d/f; exec 3<d/f; rm d/f; rmdir d; ls -A; cat <&3')).toBe('kept\n');
  },

  async 'a new file of the same name is another file'({ at, create, stat, text }) {
    const old = await create('f');
    await rm(at('f'));
    await writeFile(at('f'), 'new');
    await old.write('old data');
    expect((await old.stat({ bigint: true })).ino).not.toBe((await stat('f')).ino);
    await old.close();
    expect(await text('f')).toBe('new');
  },

  async 'a file replaced by rename stays whole for its reader'({ at, create }) {
    await writeFile(at('f'), 'old');
    await writeFile(at('next'), 'newer');
    const old = await create('f');
    await rename(at('next'), at('f'));
    expect([await old.readFile('utf8'), await readdir(at('.'))]).toEqual(['old', ['f']]);
    await old.close();
  },

  async 'a writer follows its file through a rename'({ sh }) {
    expect(await sh('mkdir d; exec 3>d/log; echo 1 >&3; mv d e; mv e/log e/old; echo 2 >&3; cat e/old')).toBe(
      '1\n2\n',
    );
  },

  async 'a mapping outlives the last name of its file'({ python }) {
    const seen = await python(`
      fd = create("f", b"mapped")
      uncached("f"); os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
      view = mmap.mmap(fd, 6)
      os.close(fd); os.unlink("f")
      view[0:1] = b"M"
      report(attempt(view.flush), view[:])`);
    expect(seen).toEqual(['ok', 'Mapped']);
  },

  async 'a file made read-only is still written through its descriptor'({ python }) {
    const seen = await python(`
      fd = os.open("f", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o444)
      os.write(fd, b"object!"); os.ftruncate(fd, 6)
      report(uncached("f"), mode("f"))`);
    expect(seen).toEqual(['object', '444']);
  },

  async 'an O_TMPFILE has no name until linkat gives it one'({ python }) {
    const seen = await python(`
      fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666)
      os.write(fd, b"draft")
      report(os.listdir(), os.fstat(fd).st_nlink)
      link_descriptor(fd, "f")
      os.write(fd, b", final")
      report(os.fstat(fd).st_ino == os.stat("f").st_ino)
      os.close(fd)
      report(uncached("f"), uncached_stat("f").st_nlink, mode("f"))`);
    expect(seen).toEqual([[], 0, true, 'draft, final', 1, '644']);
  },

  async 'neither an O_EXCL temporary file nor an unlinked one can be linked'({ python }) {
    const seen = await python(`
      private, gone = os.open(".", os.O_TMPFILE | os.O_RDWR | os.O_EXCL), create("gone")
      os.unlink("gone")
      report(attempt(link_descriptor, private, "a"), attempt(link_descriptor, gone, "b"), os.listdir())`);
    expect(seen).toEqual(['ENOENT', 'ENOENT', []]);
  },

  async 'flock excludes others until the last close'({ python }) {
    const seen = await python(`
      fd = create("f")
      other = lambda kind: in_child(lambda: fcntl.flock(os.open("f", os.O_RDWR), kind | fcntl.LOCK_NB))
      fcntl.flock(fd, fcntl.LOCK_SH); report(other(fcntl.LOCK_SH), other(fcntl.LOCK_EX))
      fcntl.flock(fd, fcntl.LOCK_EX); report(other(fcntl.LOCK_SH))
      os.close(fd); report(other(fcntl.LOCK_EX))`);
    expect(seen).toEqual(['ok', 'EAGAIN', 'EAGAIN', 'ok']);
  },

  async 'record locks cover their range only, and end at a close'({ python }) {
    const seen = await python(`
      fd = create("f")
      other = lambda at: in_child(lambda: fcntl.lockf(os.open("f", os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, at))
      fcntl.lockf(fd, fcntl.LOCK_EX, 10, 10); report(other(9), other(10), other(19), other(20))
      os.close(fd); report(other(10))`);
    expect(seen).toEqual(['ok', 'EAGAIN', 'EAGAIN', 'ok', 'ok']);
  },

  async 'a lock holds through every name of a file'({ sh }) {
    expect(await sh('touch a; ln a b; flock a flock -n b true || echo held')).toBe('held\n');
  },

  async 'waiting for a lock makes a counter exact'({ sh }) {
    const total = await sh(`
      echo 0 >count
      for worker in 1 2 3; do
        for n in {1..15}; do (flock 9; echo $(($(<count) + 1)) >count) 9<count; done &
      done
      wait; cat count`);
    expect(total).toBe('45\n');
  },
};

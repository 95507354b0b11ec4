import { expect } from 'vitest';
import type { Cases } from '../case.js';

export const permissionsAsRoot: Cases = {
  async 'chown sets the owner and the group apart, and lchown spares the target'({ sh }) {
    const seen = await sh(`
      touch f; ln -s f l; chown 4000000000 f; chgrp 99 f; chown -h 7:8 l; stat --cached=never -c %u:%g f l`);
    expect(seen).toBe('4000000000:99\n7:8\n');
  },

  async 'new entries of every type belong to their maker'({ python }) {
    const owners = await python(`
      os.chmod(".", 0o777)
      with user(1234): write("f"); os.mkdir("d"); os.symlink("f", "l"); os.mkfifo("p")
      for info in map(uncached_stat, "fdlp"): report(f"{info.st_uid}:{info.st_gid}")`);
    expect(owners).toEqual(Array(4).fill('1234:1234'));
  },

  async 'modes are enforced for the owner, the group and others'({ python }) {
    const seen = await python(`
      write("f"); os.chown("f", 1234, 99); os.chmod("f", 0o460)
      for who in user(1234), user(4321, [99]), user(4321):
          with who: report(f"{attempt(read, 'f')} {attempt(write, 'f')}")`);
    expect(seen).toEqual(['ok EACCES', 'ok ok', 'EACCES EACCES']);
  },

  async "a directory's mode guards listing, entering and changing it"({ python }) {
    const seen = await python(`
      os.mkdir("d"); write("d/f")
      for bits in 0o700, 0o701, 0o704, 0o705, 0o707:
          os.chmod("d", bits)
          with user(1234): report(f"{attempt(os.listdir, 'd')} {attempt(read, 'd/f')} {attempt(os.unlink, 'd/f')}")`);
    expect(seen).toEqual([
      'EACCES EACCES EACCES',
      'EACCES ok EACCES',
      'ok EACCES EACCES',
      'ok ok EACCES',
      'ok ok ok',
    ]);
  },

  async 'only the owner changes modes and times, and only root gives files away'({ python }) {
    const seen = await python(`
      write("f"); os.chmod("f", 0o666); write("mine"); os.chown("mine", 1234, 1234)
      with user(1234, [99]):
          report(attempt(os.chmod, "f", 0o777), attempt(os.utime, "f", (1, 1)), attempt(os.utime, "f"))
          report(attempt(os.chown, "mine", 0, -1), attempt(os.chown, "mine", -1, 98), attempt(os.chown, "mine", -1, 99))`);
    expect(seen).toEqual(['EPERM', 'EPERM', 'ok', 'EPERM', 'EPERM', 'ok']);
  },

  async "a sticky directory protects others' files"({ python }) {
    const seen = await python(`
      os.chmod(".", 0o1777)
      with user(1234): write("f")
      with user(4321): report(attempt(os.unlink, "f"), attempt(os.rename, "f", "g"))
      with user(1234): report(attempt(os.unlink, "f"))`);
    expect(seen).toEqual(['EPERM', 'EPERM', 'ok']);
  },

  async 'a setgid directory passes on its group, and its bit to directories'({ python }) {
    const seen = await python(`
      os.chown(".", 0, 99); os.chmod(".", 0o2777)
      with user(1234):
          write("f"); os.mkdir("d"); write("d/deep"); os.symlink("f", "l")
          os.open("outsider", os.O_CREAT, 0o2755)
      with user(1234, [99]): os.open("member", os.O_CREAT, 0o2755)
      report({path: f"{os.lstat(path).st_gid} {mode(path)}" for path in ["f", "d", "d/deep", "l", "outsider", "member"]})`);
    expect(seen).toEqual([
      { f: '99 644', d: '99 2755', 'd/deep': '99 644', l: '99 777', outsider: '99 755', member: '99 2755' },
    ]);
  },

  async "a user's write, truncate or fallocate clears setuid and setgid"({ python }) {
    const modes = await python(`
      for change in [
          lambda: os.write(os.open("f", os.O_WRONLY), b"x"),
          lambda: os.truncate("f", 1),
          lambda: os.open("f", os.O_WRONLY | os.O_TRUNC),
          lambda: fallocate(os.open("f", os.O_WRONLY), 0, 0, 100),
      ]:
          write("f", b"program"); os.chmod("f", 0o6777)
          with user(1234): change()
          report(mode("f"))`);
    expect(modes).toEqual(['777', '777', '777', '777']);
  },

  async 'a cleared setuid bit shows in the very next stat'({ python }) {
    const seen = await python(`
      write("f"); os.chmod("f", 0o4777); os.stat("f")
      with user(1234): os.write(os.open("f", os.O_WRONLY), b"x")
      report(stat.filemode(os.stat("f").st_mode))`);
    expect(seen).toEqual(['-rwxrwxrwx']);
  },

  async "root's write keeps setuid, and chown clears it on files only"({ python }) {
    const modes = await python(`
      write("f"); os.mkdir("d"); os.chmod("f", 0o6755); os.chmod("d", 0o6755)
      write("f", b"by root"); report(mode("f"))
      os.chown("f", 1234, 99); os.chown("d", 1234, 99); report(mode("f"), mode("d"))`);
    expect(modes).toEqual(['6755', '755', '6755']);
  },
};

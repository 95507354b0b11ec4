import { expect } from 'vitest';
import type { Cases } from '../case.js';

export const xattrs: Cases = {
  async 'xattrs are set, replaced, listed and removed, on files and directories'({ python }) {
    const seen = await python(`
      write("f"); os.mkdir("d")
      for path in "fd":
          os.setxattr(path, "user.a", b"first"); os.setxattr(path, "user.ab", b"other"); os.setxattr(path, "user.a", b"2")
          both = {name: os.getxattr(path, name) for name in os.listxattr(path) if name.startswith("user.")}
          os.removexattr(path, "user.a")
          report(both, [name for name in os.listxattr(path) if name.startswith("user.")])`);
    const each = [{ 'user.a': '2', 'user.ab': 'other' }, ['user.ab']];
    expect(seen).toEqual([...each, ...each]);
  },

  async 'xattr names and values are bytes, and a value may be empty'({ python }) {
    const same = await python(`
      write("f")
      pairs = {b"user.\\xfe": bytes(range(256)) * 4, b"user.\\xff": b"", b"user." + b"n" * 250: b"\\0", b"user.__proto__": b"p"}
      for name, value in pairs.items(): os.setxattr("f", name, value)
      report({os.fsencode(name): os.getxattr("f", name) for name in os.listxattr("f") if name.startswith("user.")} == pairs)`);
    expect(same).toEqual([true]);
  },

  async 'XATTR_CREATE and XATTR_REPLACE hold, and a missing xattr is ENODATA'({ python }) {
    const seen = await python(`
      write("f")
      report(attempt(os.getxattr, "f", "user.k"), attempt(os.removexattr, "f", "user.k"))
      for value, flag in enumerate([os.XATTR_REPLACE, os.XATTR_CREATE, os.XATTR_REPLACE, os.XATTR_CREATE]):
          report(attempt(os.setxattr, "f", "user.k", b"%d" % value, flag))
      report(os.getxattr("f", "user.k"))`);
    expect(seen).toEqual(['ENODATA', 'ENODATA', 'ENODATA', 'ok', 'ok', 'EEXIST', '2']);
  },

  async 'an xattr call with no buffer gives the size, and with a small one ERANGE'({ python }) {
    const seen = await python(`
      write("f"); os.setxattr("f", "user.key", b"12345")
      small, listed = ctypes.create_string_buffer(2), sum(len(name) + 1 for name in os.listxattr("f"))
      report(libc.getxattr(b"f", b"user.key", None, 0), libc.listxattr(b"f", None, 0) == listed)
      report(attempt(checked, libc.getxattr(b"f", b"user.key", small, 2)), attempt(checked, libc.listxattr(b"f", small, 2)))`);
    expect(seen).toEqual([5, true, 'ERANGE', 'ERANGE']);
  },

  async 'xattrs belong to the inode, not the name'({ python }) {
    const seen = await python(`
      write("a"); os.setxattr("a", "user.k", b"v"); os.link("a", "b"); os.rename("b", "c"); write("c", b"rewritten")
      os.unlink("a"); write("a")
      report(os.getxattr("c", "user.k"), attempt(os.getxattr, "a", "user.k"))`);
    expect(seen).toEqual(['v', 'ENODATA']);
  },

  async 'xattrs outside the known namespaces and limits are refused'({ python }) {
    const seen = await python(`
      write("f"); os.symlink("f", "l")
      for name, value in [("unknown.k", b"v"), ("system.k", b"v"), ("user.", b"v"), ("user." + "n" * 251, b"v"), ("user.k", bytes(65537))]:
          report(attempt(os.setxattr, "f", name, value))
      report(attempt(os.setxattr, "l", "user.k", b"v", follow_symlinks=False))`);
    expect(seen).toEqual(['ENOTSUP', 'ENOTSUP', 'EINVAL', 'ERANGE', 'E2BIG', 'EPERM']);
  },

  // Linux cannot return a list of more than 64 KiB, so more names than that could never be copied.
  async 'a file takes no more xattrs than can be listed'({ python }) {
    const seen = await python(`
      write("f")
      taken = sum(attempt(os.setxattr, "f", f"user.{n:0240}", b"") == "ok" for n in range(300))
      report(sum(name.startswith("user.") for name in os.listxattr("f")) == taken > 0)
      os.unlink("f")`);
    expect(seen).toEqual([true]);
  },
};

export const xattrsAsRoot: Cases = {
  async 'a write removes file capabilities'({ python }) {
    const seen = await python(`
      fd = create("f", b"program")
      os.setxattr("f", "security.capability", struct.pack("<5I", 0x0200_0000, 1 << 10, 0, 0, 0))
      report(attempt(os.getxattr, "f", "security.capability"))
      os.write(fd, b"changed")
      report(attempt(os.getxattr, "f", "security.capability"))`);
    expect(seen).toEqual(['ok', 'ENODATA']);
  },
};

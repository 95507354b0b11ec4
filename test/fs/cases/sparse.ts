import { expect } from 'vitest';
import type { Cases } from '../case.js';

export const sparse: Cases = {
  async 'a write past the end leaves a hole of zeros'({ python }) {
    const same = await python(`
      os.pwrite(create("f", b"head"), b"tail", 2 * MIB + 1)
      report(uncached("f") == b"head".ljust(2 * MIB + 1, b"\\0") + b"tail")`);
    expect(same).toEqual([true]);
  },

  async 'offsets beyond 32 bits work, and a hole takes no blocks'({ python }) {
    const seen = await python(`
      fd = create("f")
      os.pwrite(fd, b"across", 4 * GIB - 3)
      os.pwrite(fd, b"far", 1024 * GIB)
      os.fsync(fd)
      os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
      info = uncached_stat("f")
      report(os.pread(fd, 8, 4 * GIB - 4), os.pread(fd, 8, 1024 * GIB - 1), os.pread(fd, 3, 0))
      report(info.st_size, 0 < info.st_blocks * 512 < 16 * MIB)
      os.unlink("f")`);
    expect(seen).toEqual(['\0across\0', '\0far', '\0\0\0', 2 ** 40 + 3, true]);
  },

  async 'the largest offset is stored exactly or refused with EFBIG'({ python }) {
    const seen = await python(`
      fd, size = create("f"), 2**63 - 3
      for grow in lambda: os.ftruncate(fd, size), lambda: os.pwrite(fd, b"x", size - 1):
          report(f"{attempt(grow)} {uncached_stat('f').st_size}")
          os.ftruncate(fd, 0)`);
    expect(seen).toEqual(Array(2).fill(expect.stringMatching(/^(ok 9223372036854775805|EFBIG 0)$/)));
  },

  // tar --sparse and cp take a file with too few blocks for one with holes.
  async 'st_blocks follows the data, not the number of writes'({ python }) {
    const mebibytes = await python(`
      fd = create("f")
      for change in [
          lambda: os.pwrite(fd, os.urandom(2 * MIB), 0),
          lambda: os.pwrite(fd, os.urandom(2 * MIB), MIB),
          lambda: fallocate(fd, PUNCH_HOLE | KEEP_SIZE, 0, MIB),
          lambda: os.ftruncate(fd, 2 * MIB),
          lambda: os.ftruncate(fd, 0),
      ]:
          change()
          os.fsync(fd)
          report(round(uncached_stat("f").st_blocks * 512 / MIB))`);
    expect(mebibytes).toEqual([2, 3, 2, 1, 0]);
  },

  async 'SEEK_DATA and SEEK_HOLE find the data and the holes'({ python }) {
    const seen = await python(`
      fd = create("f")
      for at in 1, 2, 5: os.pwrite(fd, b"x" * MIB, at * MIB)
      os.ftruncate(fd, 8 * MIB)
      report([os.lseek(fd, at * MIB, os.SEEK_DATA) / MIB for at in range(6)])
      report([os.lseek(fd, at * MIB, os.SEEK_HOLE) / MIB for at in range(8)])
      report(attempt(os.lseek, fd, 6 * MIB, os.SEEK_DATA), attempt(os.lseek, fd, 8 * MIB, os.SEEK_HOLE))`);
    expect(seen).toEqual([[1, 1, 2, 5, 5, 5], [0, 3, 3, 3, 4, 6, 6, 7], 'ENXIO', 'ENXIO']);
  },

  async 'the end of a file counts as a hole'({ python }) {
    const seen = await python(`
      fd = create("f", b"abc")
      report(os.lseek(fd, 0, os.SEEK_HOLE), os.lseek(fd, 2, os.SEEK_DATA), attempt(os.lseek, fd, 3, os.SEEK_DATA))
      report(attempt(os.lseek, create("empty"), 0, os.SEEK_HOLE))`);
    expect(seen).toEqual([3, 2, 'ENXIO', 'ENXIO']);
  },

  async 'cp and tar copy a sparse file faithfully'({ sh }) {
    const copies = await sh(`
      truncate -s 3M f; echo middle >>f; truncate -s 6M f
      cp --sparse=auto f copy; mkdir out; tar -cS f | tar -xC out
      sha1sum f copy out/f | cut -c-40 | uniq -c`);
    expect(copies).toMatch(/^ *3 \w{40}\n$/);
  },

  async 'fallocate grows a file with zeros and keeps its data'({ python }) {
    const seen = await python(`
      fd = create("f", b"abc")
      fallocate(fd, 0, 1, 5); report(uncached("f"))
      fallocate(fd, 0, 0, 2); report(uncached("f"))
      fallocate(fd, KEEP_SIZE, 0, MIB); report(uncached_stat("f").st_size)`);
    expect(seen).toEqual(['abc\0\0\0', 'abc\0\0\0', 6]);
  },

  async 'punching a hole zeroes exactly the range and keeps the size'({ python }) {
    const seen = await python(`
      fd = create("f", b"abcdefgh")
      fallocate(fd, PUNCH_HOLE | KEEP_SIZE, 2, 3); report(uncached("f"))
      fallocate(fd, PUNCH_HOLE | KEEP_SIZE, 7, MIB); report(uncached("f"), uncached_stat("f").st_size)`);
    expect(seen).toEqual(['ab\0\0\0fgh', 'ab\0\0\0fg\0', 8]);
  },

  async 'SEEK_HOLE finds a punched hole'({ python }) {
    const seen = await python(`
      fd = create("f", b"x" * 3 * MIB)
      fallocate(fd, PUNCH_HOLE | KEEP_SIZE, MIB, MIB)
      report(os.lseek(fd, 0, os.SEEK_HOLE) / MIB, os.lseek(fd, MIB, os.SEEK_DATA) / MIB)`);
    expect(seen).toEqual([1, 2]);
  },

  async 'the other fallocate modes do their job or give EOPNOTSUPP'({ python }) {
    const seen = await python(`
      a, b, zeros = b"a" * 4096, b"b" * 4096, bytes(4096)
      for flags, at, length, done in [
          (ZERO_RANGE, 4096, 8192, a + zeros + zeros),
          (ZERO_RANGE | KEEP_SIZE, 4096, 8192, a + zeros),
          (COLLAPSE_RANGE, 0, 4096, b),
          (INSERT_RANGE, 4096, 4096, a + zeros + b),
      ]:
          result = attempt(fallocate, create("f", a + b), flags, at, length)
          report(f"{result} {uncached('f') == (done if result == 'ok' else a + b)}")`);
    expect(seen).toEqual(Array(4).fill(expect.stringMatching(/^(ok|ENOTSUP) True$/)));
  },
};

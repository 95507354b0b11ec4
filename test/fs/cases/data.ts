import { appendFile, open, truncate, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import type { Cases } from '../case.js';
import { count } from '../../support/index.js';

export const data: Cases = {
  async 'a file reads back what was written'({ at, text, stat }) {
    await writeFile(at('f'), 'hello');
    await appendFile(at('f'), ', world');
    expect(await text('f')).toBe('hello, world');
    expect(await stat('f')).toMatchObject({ size: 12n, nlink: 1n, mode: 0o100644n });
  },

  async 'files of sizes around pages and requests keep every byte'({ python }) {
    const wrong = await python(`
      for size in [0, 1, 4095, 4096, 4097, 128 * KIB + 1, MIB - 1, MIB, MIB + 1, 5 * MIB + 3]:
          data = os.urandom(size)
          write(f"f{size}", data)
          if uncached(f"f{size}") != data or uncached_stat(f"f{size}").st_size != size: report(size)`);
    expect(wrong).toEqual([]);
  },

  async 'overwrites split, trim and swallow earlier writes'({ python }) {
    const seen = await python(`
      fd = create("f", b"aaaaaaaaaa")
      for offset, data in [(4, b"bb"), (0, b"c"), (9, b"dd"), (3, b"eeee"), (1, b"ffffffff")]:
          os.pwrite(fd, data, offset)
          report(uncached("f"))`);
    expect(seen).toEqual(['aaaabbaaaa', 'caaabbaaaa', 'caaabbaaadd', 'caaeeeeaadd', 'cffffffffdd']);
  },

  async 'a seeded run of writes, truncates and holes matches a buffer'({ python }) {
    const firstWrongStep = await python(`
      import random
      rng, fd, model = random.Random(7), create("f"), bytearray()
      for step in range(${count('SEEDED_STEPS', 300, 1500)}):
          at, length = rng.randrange(300_000), rng.choice([1, 100, 4096, 9000, 70_000])
          kind = rng.randrange(10)
          if kind == 0:
              os.ftruncate(fd, at)
              model = model[:at].ljust(at, b"\\0")
          elif kind == 1:
              fallocate(fd, PUNCH_HOLE | KEEP_SIZE, at, length)
              model[at : at + length] = bytes(len(model[at : at + length]))
          else:
              data = rng.randbytes(length)
              os.pwrite(fd, data, at)
              model = model.ljust(at, b"\\0")
              model[at : at + length] = data
          if step % 25 == 24 and uncached("f") != model:
              report(step)
              break`);
    expect(firstWrongStep).toEqual([]);
  },

  async 'thousands of tiny appends read back in order'({ python }) {
    const same = await python(`
      fd = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
      lines = [b"%d\\n" % n for n in range(${count('APPENDS', 2000, 5000)})]
      for line in lines: os.write(fd, line)
      report(uncached("log") == b"".join(lines))`);
    expect(same).toEqual([true]);
  },

  async 'a read at or past the end is short'({ python }) {
    const seen = await python(`
      fd = create("f", b"abc")
      uncached("f")
      report(os.pread(fd, 10, 1), os.pread(fd, 10, 3), os.pread(fd, 10, MIB))`);
    expect(seen).toEqual(['bc', '', '']);
  },

  async 'an empty write does not extend a file'({ python }) {
    const size = await python(`os.pwrite(create("f", b"abc"), b"", 100); report(uncached_stat("f").st_size)`);
    expect(size).toEqual([3]);
  },

  async 'bytes cut off by truncate do not come back when the file grows'({ python }) {
    const seen = await python(`
      fd = create("f", b"abcdefgh")
      os.ftruncate(fd, 2); os.ftruncate(fd, 4); report(uncached("f"))
      os.ftruncate(fd, 1); os.pwrite(fd, b"z", 5); report(uncached("f"))`);
    expect(seen).toEqual(['ab\0\0', 'a\0\0\0\0z']);
  },

  async 'O_TRUNC empties the same inode, for its readers too'({ at, stat, create }) {
    await writeFile(at('f'), 'a long first version');
    const [reader, { ino }] = [await create('f'), await stat('f')];
    await writeFile(at('f'), 'short');
    expect(await reader.readFile('utf8')).toBe('short');
    expect(await stat('f')).toMatchObject({ ino, size: 5n });
    await reader.close();
  },

  async 'O_APPEND follows the end when others grow or cut the file'({ at, text }) {
    const log = await open(at('log'), 'a');
    await log.write('1');
    await appendFile(at('log'), '2');
    await log.write('3');
    expect(await text('log')).toBe('123');
    await truncate(at('log'), 1);
    await log.write('4');
    await log.close();
    expect(await text('log')).toBe('14');
  },

  async 'parallel appenders lose no line'({ sh, python }) {
    await sh('for w in a b c d; do (for n in {1..200}; do echo "$w$n" >>log; done) & done; wait');
    const counts = await python(`lines = uncached("log").splitlines(); report(len(lines), len(set(lines)))`);
    expect(counts).toEqual([800, 800]);
  },

  async 'writev and O_SYNC writes land whole'({ python }) {
    const seen = await python(`
      fd = os.open("f", os.O_WRONLY | os.O_CREAT | os.O_SYNC)
      report(os.writev(fd, [b"one", b"", b"two"]), uncached("f"))`);
    expect(seen).toEqual([6, 'onetwo']);
  },

  async 'O_DIRECT reads and writes agree with cached ones'({ python }) {
    const same = await python(`
      data, aligned = os.urandom(8192), mmap.mmap(-1, 8192)
      write("f", data)
      fd = os.open("f", os.O_RDWR | os.O_DIRECT)
      report(os.preadv(fd, [aligned], 0) == 8192 and aligned[:] == data)
      os.pwrite(fd, aligned, 4096)
      report(read("f") == data[:4096] + data)`);
    expect(same).toEqual([true, true]);
  },

  async 'copy_file_range and sendfile make independent copies'({ python }) {
    const same = await python(`
      data = os.urandom(300_000)
      source, copy, sent = create("source", data), create("copy", b"head"), create("sent")
      done = 0
      while count := os.copy_file_range(source, copy, MIB, 10 + done, 4 + done): done += count
      while os.sendfile(sent, source, None, MIB): pass
      os.pwrite(source, b"changed", 100)
      report(uncached("copy") == b"head" + data[10:], uncached("sent") == data)`);
    expect(same).toEqual([true, true]);
  },

  async 'fsync and fdatasync work on files and directories'({ python }) {
    const outcomes = await python(`
      for fd in create("f", b"x"), os.open("f", os.O_RDONLY), os.open(".", os.O_RDONLY):
          report(attempt(os.fsync, fd), attempt(os.fdatasync, fd))`);
    expect(outcomes).toEqual(Array(6).fill('ok'));
  },

  async 'a shared mapping and plain reads and writes see each other'({ python }) {
    const seen = await python(`
      fd = create("f", b"........")
      view = mmap.mmap(fd, 8)
      view[0:2] = b"mm"; report(os.pread(fd, 8, 0))
      os.pwrite(fd, b"ww", 4); report(view[:])
      view.flush(); view.close(); report(uncached("f"))`);
    expect(seen).toEqual(['mm......', 'mm..ww..', 'mm..ww..']);
  },

  async 'stores to a mapping outlive its descriptor, with no msync'({ python }) {
    const seen = await python(`
      data, fd = os.urandom(3 * MIB + 5), create("f")
      os.ftruncate(fd, len(data))
      view = mmap.mmap(fd, len(data))
      os.close(fd)
      view[:] = data
      view.close()
      report(uncached("f") == data, uncached_stat("f").st_size == len(data))`);
    expect(seen).toEqual([true, true]);
  },

  async 'two processes share a mapping'({ python }) {
    const seen = await python(`
      view = mmap.mmap(create("f", b"...."), 4)
      report(in_child(lambda: mmap.mmap(os.open("f", os.O_RDWR), 4).write(b"kid")), view[:])`);
    expect(seen).toEqual(['ok', 'kid.']);
  },

  async 'a private mapping leaves the file alone'({ python }) {
    const seen = await python(`
      view = mmap.mmap(create("f", b"file"), 4, mmap.MAP_PRIVATE)
      view[:] = b"mine"
      view.close()
      report(uncached("f"))`);
    expect(seen).toEqual(['file']);
  },

  async 'a dirty mapped page does not undo a truncate'({ python }) {
    const seen = await python(`
      fd = create("f", bytes(3 * 4096))
      view = mmap.mmap(fd, 3 * 4096)
      view[:] = b"x" * 3 * 4096
      os.ftruncate(fd, 2)
      view.close()
      os.ftruncate(fd, 4)
      report(uncached("f"))`);
    expect(seen).toEqual(['xx\0\0']);
  },
};

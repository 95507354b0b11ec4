import { chmod, statfs, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import type { Cases } from '../case.js';

/** What each change must advance: the mtime and ctime ('mc') or the ctime alone ('c'), by path. */
const timeRules: [change: string, advanced: Record<string, string>][] = [
  ['os.pwrite(os.open("d/f", os.O_WRONLY), b"x", 0)', { 'd/f': 'mc' }],
  ['os.truncate("d/f", 1)', { 'd/f': 'mc' }],
  ['os.open("d/f", os.O_WRONLY | os.O_TRUNC)', { 'd/f': 'mc' }],
  ['os.open("d/empty", os.O_WRONLY | os.O_TRUNC)', { 'd/empty': 'mc' }],
  ['fallocate(os.open("d/f", os.O_WRONLY), PUNCH_HOLE | KEEP_SIZE, 0, 2)', { 'd/f': 'mc' }],
  ['view = mmap.mmap(os.open("d/f", os.O_RDWR), 4); view[0] = 1; view.flush()', { 'd/f': 'mc' }],
  ['os.utime("d/f")', { 'd/f': 'mc' }],
  ['os.chmod("d/f", 0o600)', { 'd/f': 'c' }],
  ['os.chown("d/f", os.getuid(), os.getgid())', { 'd/f': 'c' }],
  ['os.setxattr("d/f", "user.new", b"1")', { 'd/f': 'c' }],
  ['os.link("d/f", "e/l")', { 'd/f': 'c', e: 'mc' }],
  ['os.unlink("second-name")', { 'd/f': 'c' }],
  ['os.rename("second-name", "e/moved")', { 'd/f': 'c', e: 'mc' }],
  ['os.rename("d/spare", "e/spare")', { d: 'mc', e: 'mc' }],
  ['write("d/new")', { d: 'mc' }],
  ['os.mkdir("d/new")', { d: 'mc' }],
  ['os.symlink("f", "d/new")', { d: 'mc' }],
  ['os.unlink("d/spare")', { d: 'mc' }],
  ['os.rmdir("d/sub")', { d: 'mc' }],
  ['read("d/f"); os.listdir("d"); os.close(os.open("d/f", os.O_RDWR | os.O_CREAT))', {}],
  ['attempt(os.rmdir, "d"); attempt(os.mkdir, "d/sub")', {}],
];

const timeCases: Cases = Object.fromEntries(
  timeRules.map(([change, advanced]) => [
    `times after ${change}`,
    async ({ python }) => {
      const seen = await python(`
        import time
        os.makedirs("d/sub"); os.mkdir("e")
        write("d/f", b"data"); write("d/empty"); write("d/spare"); os.link("d/f", "second-name")
        before = {path: uncached_stat(path) for path in ["d", "e", "d/f", "d/empty"]}
        time.sleep(0.012)  # One tick of the coarsest kernel clock.
        ${change}
        def advanced(old, new):
            return "m" * (new.st_mtime_ns > old.st_mtime_ns) + "c" * (new.st_ctime_ns > old.st_ctime_ns)
        report({path: which for path, old in before.items() if (which := advanced(old, uncached_stat(path)))})`);
      expect(seen).toEqual([advanced]);
    },
  ]),
);

export const metadata: Cases = {
  ...timeCases,

  async 'times keep their nanoseconds, on files, directories and links'({ sh }) {
    const seen = await sh(`
      touch f; mkdir d; ln -s f l
      touch -ad @1000000000.000000001 f d; touch -md @1700000000.123456789 f d; touch -hd @5.999999999 l
      stat --cached=never -c '%.9X %.9Y' f d l`);
    expect(seen).toBe('1000000000.000000001 1700000000.123456789\n'.repeat(2) + '5.999999999 5.999999999\n');
  },

  async 'times may lie at zero, before 1970 and after 2038'({ python }) {
    const same = await python(`
      for n, ns in enumerate([0, -1, -1_500_000_000, -(2**31) * 10**9 + 10**9, 2**33 * 10**9 + 7]):
          write(f"f{n}")
          os.utime(f"f{n}", ns=(ns, ns))
          report(uncached_stat(f"f{n}").st_mtime_ns == ns)`);
    expect(same).toEqual(Array(5).fill(true));
  },

  async 'a time past the range of the filesystem is clamped, never wrapped'({ sh }) {
    const seconds = await sh('touch -d 9999-01-01 f; stat --cached=never -c %Y f; rm f');
    expect(Number(seconds)).toBeGreaterThanOrEqual(2 ** 31 - 1);
  },

  async 'an mtime set after the last write survives the close'({ python }) {
    const seen = await python(`
      fd = create("f"); os.write(fd, b"data"); os.utime(fd, (1, 2)); os.close(fd)
      report(uncached_stat("f").st_mtime)`);
    expect(seen).toEqual([2]);
  },

  async 'a new file has the present time and its maker as owner'({ at, stat }) {
    const before = Date.now();
    await writeFile(at('f'), '');
    const { atimeMs, mtimeMs, ctimeMs, uid, gid } = await stat('f');
    for (const time of [atimeMs, mtimeMs, ctimeMs]) {
      expect(Number(time)).toBeGreaterThanOrEqual(before - 20);
      expect(Number(time)).toBeLessThanOrEqual(Date.now() + 20);
    }
    expect([Number(uid), Number(gid)]).toEqual([process.getuid!(), process.getgid!()]);
  },

  async 'chmod sets all twelve bits and keeps the type'({ at, stat }) {
    await writeFile(at('f'), '');
    for (const mode of [0o7777, 0, 0o4711, 0o2750, 0o1644]) {
      await chmod(at('f'), mode);
      expect(Number((await stat('f')).mode)).toBe(0o100000 | mode);
    }
  },

  async 'the umask applies to files, directories and FIFOs'({ sh }) {
    expect(await sh('umask 027; touch f; mkdir d; mkfifo p; umask 0; touch g; stat -c %a f d p g')).toBe(
      '640\n750\n640\n666\n',
    );
  },

  async 'live files have different inode numbers on one device'({ sh }) {
    const counts = await sh(`
      mkdir d{1..20}; touch d{1..20}/f{1..5}; rm -r d1?; touch new{1..30}
      find . -printf '%i\\n' | sort -u | wc -l; find . -printf '%D\\n' | sort -u | wc -l`);
    expect(counts).toBe('91\n1\n');
  },

  async 'statfs reports real space and the longest name'({ at, python }) {
    const { bsize, blocks, bfree, bavail } = await statfs(at('.'));
    expect(bsize * bavail).toBeGreaterThan(2 ** 20);
    expect(bavail).toBeLessThanOrEqual(bfree);
    expect(bfree).toBeLessThanOrEqual(blocks);
    const seen = await python(
      'info = os.statvfs("."); report(info.f_namemax, info.f_ffree > 0 or info.f_files == 0)',
    );
    expect(seen).toEqual([255, true]);
  },

  async 'a touch just after a write is not older than what was written between them'({ python }) {
    const older = await python(`
      def is_older():
          write("a"); write("b"); os.utime("a")
          return os.stat("a").st_mtime_ns < os.stat("b").st_mtime_ns
      report(sum(is_older() for _ in range(200)))`);
    expect(older).toEqual([0]);
  },

  async 'setting what a file already has moves its times once the clock has ticked'({ python }) {
    const moved = await python(`
      import time
      for change in [lambda: os.chmod("f", 0o644), lambda: os.chown("f", os.getuid(), -1), lambda: os.utime("f")]:
          write("f"); os.chmod("f", 0o644)
          before = os.stat("f").st_ctime_ns
          time.sleep(0.02); change()
          report(os.stat("f").st_ctime_ns > before)`);
    expect(moved).toEqual([true, true, true]);
  },
};

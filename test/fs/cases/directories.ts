import { mkdir, readdir, rmdir, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import type { Cases } from '../case.js';
import { count } from '../../support/index.js';

/** More than one page of the store's directory tree holds, and more than one call of getdents gives. */
const MANY = count('DIRECTORY_ENTRIES', 200, 600);

/** Python: `fill` makes files, and `names` yields a directory's entries a few at a time. */
const LISTING = `
      many = ${MANY}
      def fill(count, prefix="f"):
          made = [f"{prefix}{n}-{'x' * (n % 40)}" for n in range(count)]
          for name in made: os.mknod(name)
          return made
      def names(fd):
          while batch := getdents(fd):
              yield from (entry[0] for entry in batch if entry[0] not in (".", ".."))
      here = os.open(".", os.O_RDONLY)`;

export const directories: Cases = {
  async 'a listing follows creations and removals'({ at }) {
    await mkdir(at('d'));
    expect(await readdir(at('d'))).toEqual([]);
    await mkdir(at('d/sub'));
    await writeFile(at('d/f'), '');
    expect((await readdir(at('d'))).sort()).toEqual(['f', 'sub']);
    await rmdir(at('d/sub'));
    expect(await readdir(at('d'))).toEqual(['f']);
  },

  async 'a listing has the dots, and the type and inode of each entry'({ sh, python }) {
    await sh('touch file; mkdir dir; ln -s file link; mkfifo fifo');
    const [entries] = await python(`
      entries = getdents(os.open(".", os.O_RDONLY))
      report({name: [kind, inode == os.lstat(name).st_ino] for name, inode, kind, _ in entries})`);
    expect(entries).toEqual({
      '.': [4, true],
      '..': [4, true],
      dir: [4, true],
      fifo: [1, true],
      file: [8, true],
      link: [10, true],
    });
  },

  async "a directory's link count follows its subdirectories"({ python }) {
    const counts = await python(`
      os.mkdir("a"); os.mkdir("b")
      for change in [
          lambda: write("a/file"),
          lambda: os.mkdir("a/x"),
          lambda: os.mkdir("a/y"),
          lambda: os.rename("a/x", "b/x"),
          lambda: os.rename("a/y", "b/x"),
          lambda: os.rmdir("b/x"),
      ]:
          change()
          report(f"{uncached_stat('a').st_nlink} {uncached_stat('b').st_nlink}")`);
    expect(counts).toEqual(['2 2', '3 2', '4 2', '3 3', '2 3', '2 2']);
  },

  async 'a large directory lists each name once'({ python }) {
    const same = await python(`${LISTING}
      made = sorted(fill(${count('LISTED_ENTRIES', 400, 3000)}))
      report(sorted(names(here)) == made, sorted(os.listdir()) == made)`);
    expect(same).toEqual([true, true]);
  },

  async 'reading and unlinking in turns reaches every entry'({ python }) {
    const seen = await python(`${LISTING}
      fill(${count('UNLINKED_ENTRIES', 400, 2000)})
      for name in names(here): os.unlink(name)
      report(os.listdir())`);
    expect(seen).toEqual([[]]);
  },

  async 'entries that stay are listed once while others come and go'({ python }) {
    const seen = await python(`${LISTING}
      stable, doomed, listed = fill(many, "m"), fill(many // 2, "a") + fill(many // 2, "z"), []
      for n, name in enumerate(names(here)):
          listed.append(name)
          if doomed:
              os.unlink(doomed.pop(n % len(doomed)))
              os.mknod(f"{'bn'[n % 2]}-new-{n}")
      report(sorted(name for name in listed if name[0] == "m") == sorted(stable), len(listed) == len(set(listed)))`);
    expect(seen).toEqual([true, true]);
  },

  // An editor's save. Were the name to move to the end of the listing, a loop like this would never finish.
  async 'replacing each entry as it is listed does not list it again'({ python }) {
    const seen = await python(`${LISTING}
      import itertools
      made, listed = fill(many), []
      for name in itertools.islice(names(here), 4 * many):
          if name == "temporary": continue
          listed.append(name)
          write("temporary")
          os.rename("temporary", name)
      report(len(listed), set(listed) == set(made))`);
    expect(seen).toEqual([MANY, true]);
  },

  async 'two readers of one directory do not disturb each other'({ python }) {
    const same = await python(`${LISTING}
      made, slow = sorted(fill(many)), names(here)
      start = [next(slow) for _ in range(many // 3)]
      os.unlink(start[0])
      report(len(os.listdir()) == many - 1, sorted(start + list(slow)) == made)`);
    expect(same).toEqual([true, true]);
  },

  async 'a saved offset resumes a listing after earlier entries are gone'({ python }) {
    const same = await python(`${LISTING}
      fill(many)
      first = getdents(here)
      rest = list(names(here))
      for name, *_ in first:
          if name[0] == "f": os.unlink(name)
      os.lseek(here, first[-1][3], os.SEEK_SET)
      report(len(rest) > many // 2, list(names(here)) == rest)`);
    expect(same).toEqual([true, true]);
  },

  async 'a rewound listing shows the present entries'({ python }) {
    const seen = await python(`${LISTING}
      write("old"); report(list(names(here)))
      os.rename("old", "new"); os.lseek(here, 0, os.SEEK_SET); report(list(names(here)))`);
    expect(seen).toEqual([['old'], ['new']]);
  },

  async 'a buffer that holds one entry is enough'({ python }) {
    const seen = await python(`${LISTING}
      for name in "abc": write(name)
      listed = []
      while batch := getdents(here, 24): listed += batch
      report(sorted(entry[0] for entry in listed))`);
    expect(seen).toEqual([['.', '..', 'a', 'b', 'c']]);
  },

  async 'a removed directory stays empty for whoever stands in it'({ python }) {
    const seen = await python(`
      os.mkdir("d"); os.chdir("d"); os.rmdir("../d"); os.mkdir("../d"); write("../d/new")
      report(os.listdir(), attempt(write, "f"), os.stat(".").st_nlink)`);
    expect(seen).toEqual([[], 'ENOENT', 0]);
  },

  async 'a tree deeper than PATH_MAX can be made, walked and removed'({ python, sh }) {
    await python(`
      for _ in range(300): os.mkdir("d" * 20); os.chdir("d" * 20)
      write("leaf")`);
    expect(await sh('find . -name leaf -printf "%d\\n"; rm -rf d*; ls')).toBe('301\n');
  },

  async 'exactly one of many racing mkdirs wins'({ at }) {
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => mkdir(at('lock'))));
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  },
};

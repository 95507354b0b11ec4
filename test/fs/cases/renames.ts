import { link, mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { outcome, type Cases } from '../case.js';

export const renames: Cases = {
  async 'a renamed file keeps its inode, data and mtime'({ at, stat, text }) {
    await mkdir(at('d'));
    await writeFile(at('a'), 'data');
    const { ino, mtimeNs } = await stat('a');
    await rename(at('a'), at('d/b'));
    expect(await stat('d/b')).toMatchObject({ ino, mtimeNs, nlink: 1n });
    expect([await text('d/b'), await outcome(stat('a'))]).toEqual(['data', 'ENOENT']);
  },

  async 'a renamed directory takes its tree along, and has a new parent'({ sh, python }) {
    await sh('mkdir -p a/d/sub b; echo deep >a/d/sub/f; ls -a a/d; mv a/d b/e');
    const seen = await python(`
      listed = {name: inode for name, inode, *_ in getdents(os.open("b/e", os.O_RDONLY))}
      report(read("b/e/sub/f"), os.listdir("a"), listed[".."] == os.stat("b").st_ino)`);
    expect(seen).toEqual(['deep\n', [], true]);
  },

  async 'a shell follows its directory through a rename'({ sh }) {
    expect(await sh('mkdir d; cd d; mv ../d ../e; touch f; basename "$(/bin/pwd)"; ls ../e')).toBe('e\nf\n');
  },

  async 'a directory replaces an empty one'({ sh, stat }) {
    expect(await sh('mkdir a b; touch a/f; mv -T a b; find . -mindepth 1')).toBe('./b\n./b/f\n');
    expect((await stat('.')).nlink).toBe(3n);
  },

  async 'a file and a symbolic link replace each other, never the target'({ sh }) {
    const seen = await sh(
      'echo t >t; echo f >f; ln -s t l; mv -T f l; ln -s t m; echo g >g; mv -T m g; cat t l; readlink g',
    );
    expect(seen).toBe('t\nf\nt\n');
  },

  async 'renaming onto the same file changes nothing'({ at, stat }) {
    await writeFile(at('a'), '');
    await link(at('a'), at('b'));
    await rename(at('a'), at('a'));
    await rename(at('a'), at('b'));
    expect([(await readdir(at('.'))).sort(), (await stat('a')).nlink]).toEqual([['a', 'b'], 2n]);
  },

  async 'a reader sees a whole version while a file is saved by rename'({ at, text }) {
    const versions = ['a'.repeat(5000), 'b'.repeat(9000)];
    const seen = new Set<string>();
    let saving = true;
    const save = async (n: number) => {
      await writeFile(at('next'), versions[n % 2]);
      await rename(at('next'), at('f'));
    };
    await save(0);
    await Promise.all([
      (async () => {
        for (let n = 1; n < 200; n++) await save(n);
      })().finally(() => (saving = false)),
      (async () => {
        while (saving) seen.add(await text('f'));
      })(),
    ]);
    expect([...seen].sort()).toEqual(versions);
  },

  async 'RENAME_NOREPLACE moves to a free name only'({ python }) {
    const seen = await python(`
      write("a", b"A"); write("b", b"B")
      report(attempt(renameat2, "a", "b", RENAME_NOREPLACE), read("b"))
      report(attempt(renameat2, "a", "c", RENAME_NOREPLACE), read("c"), sorted(os.listdir()))`);
    expect(seen).toEqual(['EEXIST', 'B', 'ok', 'A', ['b', 'c']]);
  },

  async 'RENAME_EXCHANGE swaps two files'({ python }) {
    const seen = await python(`
      write("a", b"A"); write("b", b"BB")
      inodes = {"a": os.stat("b").st_ino, "b": os.stat("a").st_ino}
      renameat2("a", "b", RENAME_EXCHANGE)
      report(uncached("a"), uncached("b"), uncached_stat("a").st_nlink, uncached_stat("b").st_nlink)
      report({entry.name: entry.inode() for entry in os.scandir()} == inodes)`);
    expect(seen).toEqual(['BB', 'A', 1, 1, true]);
  },

  async 'RENAME_EXCHANGE swaps a file and a full directory across parents'({ sh, python }) {
    await sh('mkdir -p p/dir q; echo in >p/dir/x; echo file >q/f');
    const seen = await python(`
      renameat2("p/dir", "q/f", RENAME_EXCHANGE)
      report(read("p/dir"), read("q/f/x"), uncached_stat("p").st_nlink, uncached_stat("q").st_nlink)
      report([entry.is_dir() for parent in "pq" for entry in os.scandir(parent)])
      report([inode == os.stat("q").st_ino for name, inode, *_ in getdents(os.open("q/f", os.O_RDONLY)) if name == ".."])`);
    expect(seen).toEqual(['file\n', 'in\n', 2, 3, [false, true], [true]]);
  },

  async 'RENAME_EXCHANGE needs both names, and excludes RENAME_NOREPLACE'({ python }) {
    const seen = await python(`
      write("a"); write("b")
      report(attempt(renameat2, "a", "absent", RENAME_EXCHANGE))
      report(attempt(renameat2, "a", "b", RENAME_EXCHANGE | RENAME_NOREPLACE), sorted(os.listdir()))`);
    expect(seen).toEqual(['ENOENT', 'EINVAL', ['a', 'b']]);
  },

  async 'RENAME_WHITEOUT leaves a whiteout or is refused'({ python }) {
    const [seen] = await python(`
      write("a")
      report(f"{attempt(renameat2, 'a', 'b', RENAME_WHITEOUT)} {stat.filemode(os.lstat('a').st_mode)[0]}")
      os.unlink("a")`);
    expect(seen).toMatch(/^(ok c|(EINVAL|EPERM) -)$/);
  },
};

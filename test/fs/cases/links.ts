import { appendFile, chmod, link, mkdir, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { outcome, type Cases } from '../case.js';

export const links: Cases = {
  async 'hard links share one inode, its data and its mode'({ at, stat, text }) {
    await mkdir(at('d'));
    await writeFile(at('a'), 'one');
    await link(at('a'), at('d/b'));
    await appendFile(at('d/b'), ' two');
    await chmod(at('d/b'), 0o600);
    expect(await text('a')).toBe('one two');
    expect(await stat('a')).toMatchObject({ ino: (await stat('d/b')).ino, nlink: 2n, mode: 0o100600n });
  },

  async 'a file outlives the name it was made with'({ python }) {
    const seen = await python(`
      write("a", b"kept")
      for n in range(100): os.link("a", f"l{n}")
      report(uncached_stat("l0").st_nlink)
      os.unlink("a")
      for n in range(99): os.unlink(f"l{n}")
      report(uncached_stat("l99").st_nlink, uncached("l99"))`);
    expect(seen).toEqual([101, 1, 'kept']);
  },

  async 'replacing one name of a file leaves the other with the old data'({ at, stat, text }) {
    await writeFile(at('a'), 'old');
    await link(at('a'), at('b'));
    await writeFile(at('new'), 'new');
    await rename(at('new'), at('a'));
    expect([await text('a'), await text('b'), (await stat('b')).nlink]).toEqual(['new', 'old', 1n]);
  },

  async 'symbolic links and FIFOs can have hard links'({ sh }) {
    const seen = await sh('ln -s t s; ln -P s s2; mkfifo p; ln p p2; stat -c "%h %F" s2 p2; readlink s2');
    expect(seen).toBe('2 symbolic link\n2 fifo\nt\n');
  },

  async 'a symbolic link keeps its target byte for byte'({ at, stat }) {
    for (const [n, text] of ['x', '/absolute', '../a//b/./', 'n\xff\n', 'long/'.repeat(819)].entries()) {
      await symlink(Buffer.from(text, 'latin1'), at(`l${n}`));
      expect(await readlink(at(`l${n}`), 'latin1')).toBe(text);
      expect(await stat(`l${n}`)).toMatchObject({ size: BigInt(text.length), mode: 0o120777n });
    }
  },

  async 'paths resolve through chains of symbolic links'({ sh }) {
    const seen = await sh(
      'mkdir -p a/b; echo here >a/f; ln -s a/b l1; ln -s l1 l2; ln -s ../f a/b/up; cat l2/up l2/../f',
    );
    expect(seen).toBe('here\nhere\n');
  },

  async 'writing through a dangling link makes its target, and removing a link spares it'({ at, text }) {
    await symlink('target', at('l'));
    expect(await outcome(text('l'))).toBe('ENOENT');
    await writeFile(at('l'), 'made');
    await rm(at('l'));
    expect(await text('target')).toBe('made');
  },

  async 'a link made again under the same name has the new target'({ sh }) {
    expect(
      await sh('ln -s first l; readlink l; rm l; ln -s 2nd l; readlink l; ln -sfn third l; readlink l'),
    ).toBe('first\n2nd\nthird\n');
  },
};

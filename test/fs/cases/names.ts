import { mkdir, readdir, readFile, rename, symlink, writeFile, link } from 'node:fs/promises';
import { expect } from 'vitest';
import { outcome, type Cases, type Place } from '../case.js';

/** Makes a file for each name (one byte per character), and checks that they stay apart. */
async function expectDistinct({ at }: Place, names: string[]) {
  const path = (name: string) => Buffer.from(`${at('.')}/${name}`, 'latin1');
  for (const name of names) await writeFile(path(name), name, { flag: 'wx', encoding: 'latin1' });
  expect((await readdir(at('.'), 'latin1')).sort()).toEqual(names.toSorted());
  expect(await Promise.all(names.map((name) => readFile(path(name), 'latin1')))).toEqual(names);
}

const utf8 = (text: string) => Buffer.from(text).toString('latin1');

export const names: Cases = {
  async 'a name may hold any byte but NUL and the slash'(place) {
    const bytes = Array.from({ length: 255 }, (_, n) => String.fromCharCode(n + 1));
    await expectDistinct(
      place,
      bytes.filter((byte) => byte !== '/').map((byte) => `n${byte}`),
    );
  },

  async 'names differ by case and by Unicode form'(place) {
    await expectDistinct(
      place,
      ['readme', 'README', '\u00e9', 'e\u0301', '日本', '😀', '\ufeffa', 'a'].map(utf8),
    );
  },

  async 'names that mean something to programs are only names'(place) {
    const special = [
      '__proto__',
      'constructor',
      '0',
      '00',
      '-1',
      '...',
      ' ',
      'a ',
      '\\x41',
      'A',
      '.fuse_hidden0001',
    ];
    await expectDistinct(place, special);
  },

  async 'below the root, the names that epochfs uses are free'(place) {
    await expectDistinct(place, ['.epochfs', '.epochfs-originals', 'EPOCHFS-NOT-MOUNTED.txt']);
  },

  async 'a name may have 255 bytes'(place) {
    await expectDistinct(place, [
      'a'.repeat(255),
      'a'.repeat(254),
      '\xff'.repeat(255),
      utf8('日'.repeat(85)),
    ]);
  },

  async 'a name of 256 bytes is too long for every call'({ at, stat }) {
    await writeFile(at('f'), '');
    for (const name of ['a'.repeat(256), 'é'.repeat(128)]) {
      const outcomes = [
        await outcome(stat(name)),
        await outcome(writeFile(at(name), '')),
        await outcome(mkdir(at(name))),
        await outcome(symlink('f', at(name))),
        await outcome(link(at('f'), at(name))),
        await outcome(rename(at('f'), at(name))),
      ];
      expect(outcomes).toEqual(Array(6).fill('ENAMETOOLONG'));
    }
    expect(await readdir(at('.'))).toEqual(['f']);
  },
};

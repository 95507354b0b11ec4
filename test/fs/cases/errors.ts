import { constants } from 'node:fs';
import * as fs from 'node:fs/promises';
import { expect } from 'vitest';
import { outcome, type Cases, type Place } from '../case.js';

type At = Place['at'];

const opening = (path: string, flags: number) => fs.open(path, flags).then((file) => file.close());
const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_WRONLY } = constants;

const refusals: [what: string, errno: string, call: (at: At) => Promise<unknown>][] = [
  ['opening a missing file', 'ENOENT', (at) => opening(at('absent'), 0)],
  ['creating in a missing directory', 'ENOENT', (at) => opening(at('absent/f'), O_CREAT)],
  ['creating below a file', 'ENOTDIR', (at) => opening(at('file/f'), O_CREAT)],
  ['O_EXCL on a file', 'EEXIST', (at) => opening(at('file'), O_CREAT | O_EXCL)],
  ['O_EXCL on a symbolic link', 'EEXIST', (at) => opening(at('loop'), O_CREAT | O_EXCL)],
  ['O_DIRECTORY on a file', 'ENOTDIR', (at) => opening(at('file'), O_DIRECTORY)],
  ['O_NOFOLLOW on a symbolic link', 'ELOOP', (at) => opening(at('link'), O_NOFOLLOW)],
  ['following a loop', 'ELOOP', (at) => fs.stat(at('loop'))],
  ['opening a directory to write', 'EISDIR', (at) => opening(at('empty'), O_WRONLY)],
  ['reading a directory as a file', 'EISDIR', (at) => fs.readFile(at('empty'))],
  ['truncating a directory', 'EISDIR', (at) => fs.truncate(at('empty'))],
  ['listing a file', 'ENOTDIR', (at) => fs.readdir(at('file'))],
  ['mkdir over a file', 'EEXIST', (at) => fs.mkdir(at('file'))],
  ['mkdir over a directory', 'EEXIST', (at) => fs.mkdir(at('empty'))],
  ['rmdir of a full directory', 'ENOTEMPTY', (at) => fs.rmdir(at('full'))],
  ['rmdir of a file', 'ENOTDIR', (at) => fs.rmdir(at('file'))],
  ['rmdir of a missing name', 'ENOENT', (at) => fs.rmdir(at('absent'))],
  ['unlink of a directory', 'EISDIR', (at) => fs.unlink(at('empty'))],
  ['unlink of a missing name', 'ENOENT', (at) => fs.unlink(at('absent'))],
  ['a hard link to a directory', 'EPERM', (at) => fs.link(at('empty'), at('new'))],
  ['a hard link over a name', 'EEXIST', (at) => fs.link(at('file'), at('link'))],
  ['a symbolic link over a name', 'EEXIST', (at) => fs.symlink('x', at('file'))],
  ['a link target of 4096 bytes', 'ENAMETOOLONG', (at) => fs.symlink('x'.repeat(4096), at('new'))],
  ['readlink of a file', 'EINVAL', (at) => fs.readlink(at('file'))],
  ['renaming a missing name', 'ENOENT', (at) => fs.rename(at('absent'), at('file'))],
  ['renaming a file over a directory', 'EISDIR', (at) => fs.rename(at('file'), at('empty'))],
  ['renaming a directory over a file', 'ENOTDIR', (at) => fs.rename(at('empty'), at('file'))],
  ['renaming over a full directory', 'ENOTEMPTY', (at) => fs.rename(at('empty'), at('full'))],
  ['renaming a directory into itself', 'EINVAL', (at) => fs.rename(at('full'), at('full/sub/new'))],
  ['renaming a directory over its parent', 'ENOTEMPTY', (at) => fs.rename(at('full/sub'), at('full'))],
];

const listing = async (at: At) => (await fs.readdir(at('.'), { recursive: true })).sort();

export const errors: Cases = Object.fromEntries(
  refusals.map(([what, errno, call]) => [
    `${what} gives ${errno} and changes nothing`,
    async ({ at, text }) => {
      await fs.mkdir(at('full/sub'), { recursive: true });
      await fs.mkdir(at('empty'));
      await fs.writeFile(at('file'), 'data');
      await fs.symlink('file', at('link'));
      await fs.symlink('loop', at('loop'));

      expect(await outcome(call(at))).toBe(errno);
      expect(await listing(at)).toEqual(['empty', 'file', 'full', 'full/sub', 'link', 'loop']);
      expect(await text('file')).toBe('data');
    },
  ]),
);

/** Reading and replacing files that belong to the user. */
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { syncPath, withFile } from '../../system/durable.js';
import { EpochfsError, messageOf, tolerating } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';

const BOM = '\ufeff';
const MAX_BYTES = 64 << 20;

/** Undefined stands for no file. */
export type TextEdit = (text: string | undefined) => string | undefined;

/** Where a symbolic link leads, even if nothing is there yet. */
function targetOf(path: string): string {
  const real = tolerating(['ENOENT'], () => fs.realpathSync(path));
  if (real) return real;
  const link = tolerating(['ENOENT'], () => fs.readlinkSync(path));
  return link ? targetOf(resolve(fs.realpathSync(dirname(path)), link)) : path;
}

function read(path: string): string | undefined {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new Error('it is not a regular file');
  if (stats.size > MAX_BYTES) throw new Error(`it is over the limit of ${MAX_BYTES >> 20} MiB`);
  return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(fs.readFileSync(path));
}

function asConfigError<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof EpochfsError) throw error;
    const cause = messageOf(error).split('\n')[0]!;
    throw new EpochfsError(
      'INVALID_CONFIG',
      `cannot edit ${path}: ${cause}`,
      'mend or move that file, and try again',
    );
  }
}

/** The file's text before and after `edit`, which does not see a BOM. Nothing is written. */
export function tryEdit(
  path: string,
  edit: TextEdit,
): [before: string | undefined, after: string | undefined] {
  return asConfigError(path, () => {
    const before = read(path);
    const bom = before?.startsWith(BOM) ? BOM : '';
    const after = edit(before?.slice(bom.length));
    return [before, after === undefined ? undefined : bom + after];
  });
}

/** Without its BOM. */
export function readText(path: string): string | undefined {
  return read(path)?.replace(/^\ufeff/, '');
}

export function hasBom(path: string): boolean {
  return read(path)?.startsWith(BOM) === true;
}

export function isLink(path: string): boolean {
  return fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;
}

export function checkWritable(path: string): void {
  asConfigError(path, () => {
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    if (stats && (stats.mode & 0o222) === 0) throw new Error('it is read-only');
    if (stats) fs.accessSync(path, fs.constants.W_OK);
  });
}

/** All or nothing, with the old mode and owner. A new file is private, since harnesses keep keys in theirs. */
function replace(path: string, text: string): void {
  const old = fs.statSync(path, { throwIfNoEntry: false });
  const draft = join(dirname(path), `.${basename(path)}.${process.pid}.new`);
  fs.mkdirSync(dirname(path), { recursive: true });
  try {
    withFile(draft, 'w', (fd) => {
      fs.writeFileSync(fd, text);
      if (old) tolerating(['EPERM'], () => fs.fchownSync(fd, old.uid, old.gid));
      if (old) fs.fchmodSync(fd, old.mode);
      fs.fsyncSync(fd);
    });
    fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
  syncPath(dirname(path));
}

/** Returns whether the file changed. A symbolic link stays one. */
export function editFile(path: string, edit: TextEdit): boolean {
  const [before, after] = tryEdit(path, edit);
  if (before === after) return false;
  checkWritable(path);
  asConfigError(path, () => (after === undefined ? fs.rmSync(path) : replace(targetOf(path), after)));
  return true;
}

/** Removes `directory` and those above it, up to `top`, for as long as they are empty. */
export function removeEmpty(directory: string, top: string): void {
  for (let at = directory; isWithin(top, at); at = dirname(at))
    tolerating(['ENOENT', 'ENOTEMPTY', 'ENOTDIR'], () => fs.rmdirSync(at));
}

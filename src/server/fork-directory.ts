/** What a fork has on the host: a directory that holds only a note, and perhaps a link to it. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { NOTE_NAME } from '../api/names.js';
import { checkPlace } from '../home/paths.js';
import type { Registered, Registry } from '../home/registry.js';
import type { BranchId } from '../store/index.js';
import { fromText } from '../system/bytes.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { isWithin, mountTable } from '../system/mounts.js';
import { occupantsOf } from '../system/occupants.js';
import { shellQuote } from '../system/shell.js';
import { isPlainPath } from '../vfs/fork/relocation.js';
import { inUse, withoutExempt } from './occupants.js';

export function refuseFork(
  path: string,
  reason: string,
  hint = 'name a new directory, outside the workspace',
): never {
  throw new EpochfsError('INVALID_PATH', `cannot fork into ${path}: ${reason}`, hint);
}

/** Says whether the directory has yet to be made. */
export function checkDestination(registry: Registry, path: string, exempt: number[]): boolean {
  const taken = registry.places().find((place) => isWithin(place.path, path) || isWithin(path, place.path));
  if (taken?.path === path) refuseFork(path, 'it is a workspace or a fork already');
  if (taken) refuseFork(path, `it ${isWithin(taken.path, path) ? 'lies inside' : 'holds'} ${taken.path}`);
  checkPlace(registry, path);
  if (mountTable().some((mount) => mount.path === path)) refuseFork(path, 'something is mounted there');
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stat && !fs.existsSync(dirname(path)))
    refuseFork(path, 'its parent does not exist', 'create that first');
  if (stat && (!stat.isDirectory() || fs.readdirSync(path).length > 0))
    refuseFork(path, 'it is not an empty directory');
  const occupants = stat ? withoutExempt(occupantsOf(path, 'written'), exempt) : [];
  if (occupants.length > 0)
    throw new EpochfsError(
      'BUSY',
      inUse(path, occupants, '').message,
      'leave that directory, or name a new one',
    );
  return !stat;
}

/** A path to the fork that needs no quoting, for Python's scripts. If its own is not one, it is that of a link. */
export function plainPathOf({ folder, record }: Registered, branch: BranchId, path: string): string {
  const link = join(folder.home, 'links', `${record.id}-${branch}`);
  return isPlainPath(fromText(path)) || !isPlainPath(fromText(link)) ? path : link;
}

/** What the directory holds underneath the mount, apart from our note. */
export function straysIn(path: string): string[] {
  return (tolerating(['ENOENT'], () => fs.readdirSync(path)) ?? []).filter((name) => name !== NOTE_NAME);
}

export function prepareDirectory(path: string, plainPath: string): void {
  const note = `This directory is an epochfs fork, and it is not mounted. Its files are safe in the store.\nTo get them back: epochfs mount ${shellQuote(path)}\n`;
  tolerating(['EEXIST'], () => fs.mkdirSync(path, 0o755));
  tolerating(['EEXIST', 'ENOSPC'], () => fs.writeFileSync(join(path, NOTE_NAME), note, { flag: 'wx' }));
  if (plainPath === path) return;
  fs.mkdirSync(dirname(plainPath), { recursive: true });
  tolerating(['ENOENT'], () => fs.unlinkSync(plainPath));
  fs.symlinkSync(path, plainPath);
}

export function clearDirectory(path: string, plainPath: string, isOwn: boolean): void {
  if (plainPath !== path) tolerating(['ENOENT'], () => fs.unlinkSync(plainPath));
  tolerating(['ENOENT', 'EACCES', 'ENOTDIR'], () => fs.unlinkSync(join(path, NOTE_NAME)));
  if (isOwn) tolerating(['ENOENT', 'ENOTEMPTY', 'EBUSY', 'EACCES'], () => fs.rmdirSync(path));
}

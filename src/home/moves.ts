/** Knowing a project again after it has been renamed or moved. Nothing is written into a plain directory for that. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { tolerating } from '../system/errors.js';
import { FILESYSTEM_TYPE, isWithin, mountTable } from '../system/mounts.js';
import { readLabel } from './originals.js';
import type { Marks } from './folder.js';
import type { Registered, Registry } from './registry.js';

const UNREACHABLE = ['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENOTCONN', 'EIO', 'ESTALE', 'ENAMETOOLONG'];
const LANDMARKS = 16;

function statOf(path: string): fs.BigIntStats | undefined {
  return tolerating(UNREACHABLE, () => fs.lstatSync(path, { bigint: true, throwIfNoEntry: false }));
}

function namesIn(path: string): string[] {
  return tolerating(UNREACHABLE, () => fs.readdirSync(path)) ?? [];
}

/** A rename keeps both, and a copy neither. A device's number can change at a reboot. */
function identityOf(path: string): string | undefined {
  const stat = statOf(path);
  return stat?.birthtimeNs ? `${stat.ino}:${stat.birthtimeNs}` : undefined;
}

function mtimeOf(path: string): string | undefined {
  return statOf(path)?.mtimeNs.toString();
}

/** Call it while the directory is plain. */
export function marksOf(path: string): Marks {
  const names = namesIn(path).slice(0, LANDMARKS);
  return {
    identity: identityOf(path),
    landmarks: names.map((name) => [name, mtimeOf(join(path, name)) ?? '']),
  };
}

function hasLandmarks(path: string, { landmarks }: Marks): boolean {
  const found = landmarks.filter(([name, mtime]) => mtimeOf(join(path, name)) === mtime);
  return found.length > landmarks.length / 2;
}

/** Between filesystems, `mv` copies with the mtimes and then deletes. A disk that is merely unplugged has no parent there. */
function wasCarriedTo(path: string, labelId: string | undefined, { record }: Registered): boolean {
  const { id, marks } = record;
  if (labelId !== id && !(marks && hasLandmarks(path, marks))) return false;
  const parent = statOf(dirname(record.path));
  if (!parent || statOf(record.path)) return false;
  return marks?.identity === undefined || parent.dev !== statOf(path)?.dev;
}

/** A bind mount shows one directory at two paths. */
function wasRenamedTo(identity: string | undefined, { record }: Registered): boolean {
  return (
    identity !== undefined && identity === record.marks?.identity && identityOf(record.path) !== identity
  );
}

function ancestorsOf(path: string): string[] {
  return path === '/' ? [] : [path, ...ancestorsOf(dirname(path))];
}

/** Where to look for a project, given a path: there and above, and beside a workspace whose directory is now another. */
function placesToSearch(all: Registered[], path: string): string[] {
  const holder = all.find(({ record }) => isWithin(record.path, path))?.record;
  if (!holder) return ancestorsOf(path);
  if (holder.marks?.identity === undefined || identityOf(holder.path) === holder.marks.identity) return [];
  return namesIn(dirname(holder.path)).map((name) => join(dirname(holder.path), name));
}

/** Brings up to date the record of a project that has been moved to this canonical path, or away from it. */
export function followMoves(registry: Registry, path: string): void {
  const mounts = mountTable(FILESYSTEM_TYPE).filter(({ type }) => type === FILESYSTEM_TYPE);
  if (mounts.some((mount) => isWithin(mount.path, path))) return;
  const isMounted = ({ record: { id, forks } }: Registered): boolean =>
    mounts.some((mount) => mount.source === id && !forks?.some((fork) => fork.path === mount.path));
  const unmounted = registry.all().filter((one) => !isMounted(one));
  if (unmounted.length === 0) return;
  const taken = new Set([...registry.places(), ...mounts].map((place) => place.path));
  for (const place of placesToSearch(unmounted, path).filter((place) => !taken.has(place))) {
    const [identity, labelId] = [identityOf(place), readLabel(place)?.id];
    const moved = unmounted.find((one) => wasRenamedTo(identity, one) || wasCarriedTo(place, labelId, one));
    if (moved) return moved.folder.write({ ...moved.record, path: place });
  }
}

/** Keeps undo, merge and rollback from doing for a session what it may not do itself. */
import { type Epoch, isDirectory, type Reader } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { isRename, type PathChange, sidesOf } from '../diff/diff.js';
import { EVERYTHING, selectChanges } from '../diff/selection.js';
import type { Protection } from './protection.js';

const NAMED = 20;

/** The protected paths that these changes touch, or move with a directory. */
export function protectedAmong(protection: Protection, changes: PathChange[]): ByteString[] {
  return changes.flatMap((change) =>
    sidesOf(change).flatMap(({ view, ino, inode, path }) => {
      if (protection.covers(path, isDirectory(inode))) return path || '.';
      return (isDirectory(inode) && isRename(change) && protection.firstBelow(view, ino, path)) || [];
    }),
  );
}

export async function protectedBetween(
  protection: Protection,
  reader: Reader,
  from: Epoch,
  to: Epoch,
): Promise<ByteString[]> {
  return protectedAmong(protection, (await selectChanges(reader, from, to, EVERYTHING)).changes);
}

export function protectedError(why: string, paths: ByteString[], hint: string): EpochfsError {
  const all = [...new Set(paths)].map(toText);
  const more = all.length > NAMED ? ` and ${all.length - NAMED} more` : '';
  return new EpochfsError(
    'PROTECTED',
    `nothing was changed: ${why} the protected ${all.slice(0, NAMED).join(', ')}${more}`,
    hint,
  );
}

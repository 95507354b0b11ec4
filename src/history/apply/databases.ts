/** A SQLite database goes back with its logs or not at all: under a log for another state of it, it is corrupt. */
import { posix } from 'node:path';
import { isFile, type View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { databaseOf } from '../locks.js';
import type { Draft } from './draft.js';
import type { Track } from './tracks.js';

const SQLITE_MAGIC = 'SQLite format 3\0';

export function isDatabase(view: View, path: ByteString): boolean {
  const ino = view.resolve(path);
  if (ino === undefined || !isFile(view.inode(ino))) return false;
  return (
    tolerating(['STORE_DAMAGED'], () => view.content(ino, SQLITE_MAGIC.length).toString('latin1')) ===
    SQLITE_MAGIC
  );
}

/** Readers write to the shared memory file too. */
function holdsData({ last }: Track): boolean {
  return !last.path.endsWith('-shm');
}

function databasesWithChangedLogs(draft: Draft): ByteString[] {
  const logs = [...draft.tracks.changed].filter(
    (track) => databaseOf(track.last.path) !== track.last.path && holdsData(track),
  );
  const paths = new Set(logs.map((track) => databaseOf(draft.pathOf(track))));
  return [...paths].filter((path) => isDatabase(draft.live, path));
}

function membersOf(draft: Draft, database: ByteString): Track[] {
  const name = posix.basename(database);
  return [...draft.tracks.changed].filter(
    (track) => track.last.link[1].startsWith(name) && databaseOf(draft.pathOf(track)) === database,
  );
}

async function isAnyUsed(draft: Draft, tracks: Track[]): Promise<boolean> {
  for (const track of tracks) if (await draft.isUsedByOthers(track)) return true;
  return false;
}

/** Makes all files of a database a conflict if one is to go back and others have written to any. */
export async function keepDatabasesWhole(draft: Draft): Promise<void> {
  const { outcomes } = draft;
  for (const database of databasesWithChangedLogs(draft)) {
    const members = membersOf(draft, database);
    if (!members.some((track) => outcomes.has(track)) || !(await isAnyUsed(draft, members.filter(holdsData))))
      continue;
    for (const track of members) {
      const outcome = outcomes.get(track) ?? draft.unchanged(track);
      outcomes.set(track, { ...outcome, wanted: track.revisions[0]!.before, conflict: 'open' });
    }
  }
}

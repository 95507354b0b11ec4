/** The source files that others wrote during a turn, whose changes its undo leaves. */
import { isDirectory, type View } from '../../store/index.js';
import { type ByteString, compareBytes, directoryOf } from '../../system/bytes.js';
import type { Classifier } from '../classes.js';
import { isRename, type PathChange } from '../diff/diff.js';
import type { Outcome } from './draft.js';
import { isSame } from './three-way.js';
import { livePathOf, type Track, type Tracks } from './tracks.js';

export interface Left {
  track: Track;
  /** Where it is now, or where it would be. */
  path: ByteString;
  /** Whether it is neither there now, nor was before the turn. */
  isTransient: boolean;
}

type Change = PathChange & { outcome: Outcome; isForced: boolean };

export async function writtenByOthers(
  tracks: Tracks,
  classes: Classifier,
  present: View,
  start: View,
): Promise<Left[]> {
  const found: Left[] = [];
  for (const track of tracks.changed) {
    const others = track.revisions.filter(({ hop, author }) => hop.isDuring && author === 'other');
    if (others.length === 0 || isDirectory(track.last.inode)) continue;
    // The turn may have moved it into an ignored path, from which it comes back.
    const [path, { before, after }] = [livePathOf(present, track), others[0]!];
    if ([path, (after ?? before)!.path].every((one) => classes.classify(one, false).kind !== 'source'))
      continue;
    for (const { before, after } of others) {
      if (await isSame(before, after)) continue;
      found.push({ track, path, isTransient: (present.resolve(path) ?? start.resolve(path)) === undefined });
      break;
    }
  }
  return found;
}

/** The path itself, or the innermost directory above it, that is among some. Otherwise the root. */
function innermostOf(some: { has(path: ByteString): boolean }, path: ByteString): ByteString {
  let at = path;
  while (at !== '' && !some.has(at)) at = directoryOf(at);
  return at;
}

/** With those that the changes bring back, and without those that force overwrites. A preview has moved nothing. */
export function leftBy(changes: Change[], written: Left[], isPreview: boolean): ByteString[] {
  const byTrack = new Map(changes.map((change) => [change.outcome.track, change]));
  const renames = isPreview ? [] : changes.filter(isRename);
  const moves = new Map(renames.map(({ before, after }) => [before!.path, after!.path]));
  const cleared = new Set(
    changes.flatMap(({ isForced, after }) =>
      isForced && after && !isDirectory(after.inode) ? after.path : [],
    ),
  );
  const paths = written
    .toSorted((a, b) => compareBytes(a.path, b.path))
    .flatMap(({ track, path, isTransient }) => {
      const change = byTrack.get(track);
      if (change?.isForced || innermostOf(cleared, path) !== '') return [];
      if (change?.after && !change.before) return change.after.path;
      const moved = innermostOf(moves, path);
      return isTransient ? [] : (moves.get(moved) ?? '') + path.slice(moved.length);
    });
  return [...new Set(paths)];
}

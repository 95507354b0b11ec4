/** What a turn has left running goes on writing, and a dev server then stores what people enter. */
import { isDirectory } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { databaseOf } from '../locks.js';
import { isDatabase } from './databases.js';
import type { Draft } from './draft.js';
import type { Revision, Track } from './tracks.js';

function isLate({ hop, author }: Revision): boolean {
  return hop.isLate === true && author !== 'other';
}

/** Counts as others' what was written after a turn's end to a database, or to an ignored path that the turn left alone. */
export function disownLateData(draft: Draft): void {
  const late = [...draft.tracks.changed].filter(({ revisions }) => revisions.some(isLate));
  const groupOf = (track: Track): ByteString | undefined => {
    const found = draft.classes.classify(draft.pathOf(track), isDirectory(track.last.inode));
    return found.kind === 'ignored' ? found.root : undefined;
  };
  const isTurns = ({ revisions }: Track): boolean =>
    revisions.some(({ hop, author }) => !hop.isLate && author !== 'other');
  const touched = new Set(late.length > 0 ? [...draft.tracks.changed].filter(isTurns).map(groupOf) : []);
  for (const track of late) {
    const group = groupOf(track);
    if (
      isDatabase(draft.live, databaseOf(draft.pathOf(track))) ||
      (group !== undefined && !touched.has(group))
    )
      for (const revision of track.revisions.filter(isLate)) revision.author = 'other';
  }
}

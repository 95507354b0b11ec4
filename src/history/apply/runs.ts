/** Joins the revisions of a track that are to go back into runs. */
import type { ByteString } from '../../system/bytes.js';
import type { Run } from './three-way.js';
import type { Revision, Track } from './tracks.js';

function isSelected({ before, after, author, hop: { filter } }: Revision, livePath: ByteString): boolean {
  return author !== 'other' && (filter?.selects(before?.path, after?.path, livePath) ?? true);
}

export function runsOf({ revisions }: Track, livePath: ByteString): Run[] {
  const runs: Run[] = [];
  let open: Run | undefined;
  let action: number | undefined;
  for (const revision of revisions) {
    const { before, after, author, hop } = revision;
    const isShared = author === 'shared';
    const keepsPlace = !!(before && after) && !(hop.filter?.takesMove(before.path, after.path) ?? true);
    if (!isSelected(revision, livePath)) open = undefined;
    else if (open?.isShared === isShared && open.keepsPlace === keepsPlace && action === hop.action)
      open.after = after;
    else runs.push((open = { before, after, isShared, keepsPlace }));
    action = hop.action;
  }
  return runs.filter(({ before, after }) => before ?? after);
}

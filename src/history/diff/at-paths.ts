/** Parts of a difference, which cost what they hold and not what all of it does. */
import { type Epoch, type Ino, isDirectory, type Reader, type View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { Excluded, lacksHistory } from '../exclusions/excluded.js';
import { sideAt } from '../files/trail.js';
import { isPartial } from '../moments/resolve.js';
import { stateAt } from '../refs.js';
import { changesOf, pairOff, type PathChange, type Side } from './diff.js';

/** As an expanded difference has them. A rename is found only if both of its paths are given. */
export async function changesAt(
  reader: Reader,
  [from, to]: [View, View],
  paths: Iterable<ByteString>,
): Promise<PathChange[]> {
  const [lost, gained, excluded] = [new Set<Side>(), new Set<Side>(), Excluded.of(reader)];
  for (const path of paths) {
    await breathe();
    const [before, after] = [sideAt(from, path), sideAt(to, path)];
    if ([before, after].some((side) => side && lacksHistory(excluded, path, side.inode))) continue;
    if (before) lost.add(before);
    if (after) gained.add(after);
  }
  const pairs = [
    ...pairOff(lost, gained, ({ inode, path }) => `${isDirectory(inode)} ${path}`),
    ...pairOff(lost, gained, ({ ino, inode }) => (isDirectory(inode) ? undefined : String(ino))),
  ];
  return changesOf(lost, gained, pairs);
}

/** The names that a file has in either state. */
export function namesOf(views: View[], ino: Ino): ByteString[] {
  return views.flatMap((view) => {
    const inode = view.find(ino);
    return inode && !isDirectory(inode) ? inode.links.map((link) => view.pathOfLink(link)) : [];
  });
}

/** The nearest epoch with the same tree that is a checkpoint or a moment, or else the one that last changed it. */
export function stateBehind(reader: Reader, epoch: Epoch): Epoch {
  for (const at of reader.epochs.lineage(epoch))
    if (stateAt(reader, at) ?? reader.epochs.hasChanges(at)) return at;
  return epoch;
}

/** Whether a kept state leads to `to` by plain edits. An undo on the way would change who wrote what came before it. */
export function leadsByEdits(reader: Reader, since: Epoch, to: Epoch): boolean {
  const { epochs } = reader;
  if (!stateAt(reader, since) || isPartial(reader, since) || !epochs.sees(to, since)) return false;
  return epochs.between(since, to).every((epoch) => !epochs.takenBackAt(epoch) && !epochs.madeFrom(epoch));
}

/** What earlier states have, and the live tree has not. */
import { type Branch, type Epoch, type Ino, isDirectory, NO_EPOCH, type View } from '../../store/index.js';
import { type ByteString, directoryOf } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { type Side, sideOf } from '../diff/diff.js';
import { Excluded, lacksHistory } from '../exclusions/excluded.js';
import type { States } from './states.js';
import { pathIn, sideAt, type Turning } from './trail.js';

/** It has a `before`, and no `after`. One that a rollback took away has the same state on both sides. */
export interface Deletion extends Turning {
  /** Where it would be now. */
  path: ByteString;
}

/** The last state of a line that has the inode, and the removal that follows it. */
function lastOf(states: States, ends: Epoch[], ino: Ino): Omit<Turning, 'before'> | undefined {
  const { reader } = states;
  for (const end of ends) {
    const source = reader.lastChangeOf(end, ino);
    if (source === NO_EPOCH) continue;
    const state = reader.view(end).find(ino) ? end : states.first(source, end);
    const last = state === end && reader.view(end).find(ino) ? end : states.before(state);
    if (reader.view(last).find(ino)) return { source, state, earlier: { state: last, path: '' } };
  }
  return undefined;
}

/** Saving a file often replaces its inode, and that is no deletion, wherever the file has gone since. */
function wasReplaced({ view, path, ino, inode }: Side, next: View): boolean {
  const successor = sideAt(next, pathIn(next, view, path));
  return !!successor && successor.ino !== ino && !isDirectory(successor.inode) && !isDirectory(inode);
}

/** By when they went, since after a rollback that is not the order in which they were written. */
function wentLater({ state, earlier }: Omit<Turning, 'before'>, other: Deletion | undefined): boolean {
  return !other || (state - other.state || earlier.state - other.earlier.state) > 0;
}

/** The latest at each path, oldest first. What went with its directory is there too. */
export async function deletionsOn(states: States, branch: Branch, present: View): Promise<Deletion[]> {
  const { reader } = states;
  const [ends, excluded, latest] = [
    states.ownEnds(branch),
    Excluded.of(reader),
    new Map<ByteString, Deletion>(),
  ];
  const start = states.first([...reader.epochs.lineage(present.epoch)].at(-1)!, present.epoch);
  const changed = new Set<Ino>();
  for (const [at, end] of ends.entries())
    for (const ino of await reader.changedBetween(at === 0 ? start : ends[at - 1]!, end)) changed.add(ino);
  for (const ino of changed) {
    await breathe();
    const found = present.find(ino) ? undefined : lastOf(states, ends, ino);
    const view = found && reader.view(found.earlier.state);
    for (const link of view?.inode(ino).links ?? []) {
      const before = sideOf(view!, ino, link);
      const path = pathIn(present, view!, before.path);
      if (present.resolve(path) !== undefined || lacksHistory(excluded, path, before.inode)) continue;
      if (wasReplaced(before, reader.view(found!.state))) continue;
      if (wentLater(found!, latest.get(path)))
        latest.set(path, { ...found!, before, path, earlier: { state: view!.epoch, path: before.path } });
    }
  }
  return [...latest.values()].sort((a, b) => a.state - b.state);
}

/** Those that lie in no deleted directory, each with the number of files that it stands for. */
export function folded(deletions: Deletion[]): [Deletion, files: number][] {
  const [byPath, files] = [new Map(deletions.map((one) => [one.path, one])), new Map<Deletion, number>()];
  for (const deletion of deletions) {
    let top = deletion;
    for (let above = directoryOf(top.path); above !== ''; above = directoryOf(above))
      top = byPath.get(above) ?? top;
    files.set(top, (files.get(top) ?? 0) + Number(!isDirectory(deletion.before!.inode)));
  }
  return [...files].sort(([a], [b]) => a.state - b.state);
}

/** What earlier states have, and the live tree has not. */
import {
  type Branch,
  type Epoch,
  type Ino,
  isDirectory,
  type Link,
  linksMissingFrom,
  NO_EPOCH,
  type View,
} from '../../store/index.js';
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

/** An inode's names in the last state that has one of its versions, those that it had next, and the step between. */
interface Step extends Omit<Turning, 'before'> {
  links: readonly Link[];
  later: readonly Link[];
}

/** Back along each line, the latest first. From the end of a line, the step is to the present. */
function* stepsOf(states: States, ends: Epoch[], present: View, ino: Ino): Generator<Step> {
  const [{ reader }, seen] = [states, new Set([NO_EPOCH])];
  for (const end of ends) {
    let next = { source: reader.lastChangeOf(end, ino), state: end, later: present.find(ino)?.links ?? [] };
    for (let last = end; last !== NO_EPOCH; last = states.before(next.state)) {
      const source = reader.lastChangeOf(last, ino);
      if (seen.size === seen.add(source).size) break;
      const links = reader.view(last).find(ino)?.links ?? [];
      yield { ...next, links, earlier: { state: last, path: '' } };
      next = { source, state: states.first(source, last), later: links };
    }
  }
}

/** The names that an inode has lost. A step that leaves it as many as it had is a move. */
async function lossesOf(states: States, ends: Epoch[], present: View, ino: Ino): Promise<Step[]> {
  const [isLinked, losses, gone] = [states.reader.hasHadSeveralNames(ino), [] as Step[], [] as Link[]];
  if (!isLinked && present.find(ino)) return [];
  for (const step of stepsOf(states, ends, present, ino)) {
    const links = linksMissingFrom([...step.later, ...gone], step.links);
    for (const link of links) gone.push(link);
    if (step.links.length > step.later.length) losses.push({ ...step, links });
    if (!isLinked && losses.length > 0) break;
    await breathe();
  }
  return losses;
}

/** Saving a file often replaces its inode, and that is no deletion, wherever the file has gone since. */
function wasReplaced({ view, path, ino, inode }: Side, next: View): boolean {
  const successor = sideAt(next, pathIn(next, view, path));
  return !!successor && successor.ino !== ino && !isDirectory(successor.inode) && !isDirectory(inode);
}

/** By when they went, since after a rollback that is not the order in which they were written. */
function wentLater({ state, earlier }: Deletion, other: Deletion | undefined): boolean {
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
    for (const { source, state, earlier, links } of await lossesOf(states, ends, present, ino)) {
      const view = reader.view(earlier.state);
      for (const before of links.map((link) => sideOf(view, ino, link))) {
        const path = pathIn(present, view, before.path);
        if (present.resolve(path) !== undefined || lacksHistory(excluded, path, before.inode)) continue;
        if (wasReplaced(before, reader.view(state))) continue;
        const deletion = { source, state, before, path, earlier: { ...earlier, path: before.path } };
        if (wentLater(deletion, latest.get(path))) latest.set(path, deletion);
      }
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

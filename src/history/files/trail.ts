/** Follows a path back through the states: through renames, saving by a rename, and times at which nothing was there. */
import { type Epoch, hasLink, type Ino, isFile, NO_EPOCH, ROOT, type View } from '../../store/index.js';
import { type ByteString, directoryOf, joinPath } from '../../system/bytes.js';
import { namesBetween, type Side, sideOf } from '../diff/diff.js';
import { pairRenamed } from '../diff/renames.js';
import type { States } from './states.js';

/** A path in a state. Nothing need be there. */
export interface Spot {
  state: Epoch;
  path: ByteString;
}

/** The latest thing that may have changed what is at a spot. */
export interface Turning {
  /** The epoch that made it, and the first state that has it. */
  source: Epoch;
  state: Epoch;
  before?: Side;
  after?: Side;
  /** Where to go on. Its state is `NO_EPOCH` at the beginning. */
  earlier: Spot;
}

export function sideAt(view: View, path: ByteString): Side | undefined {
  const ino = view.epoch === NO_EPOCH ? undefined : view.resolve(path);
  const link = [ino && view.resolve(directoryOf(path)), path.slice(path.lastIndexOf('/') + 1)] as [
    Ino,
    ByteString,
  ];
  return ino === undefined ? undefined : sideOf(view, ino, link, path);
}

/** The directories above a path that a view has, the nearest first, each with the rest of the path. */
function* directoriesAbove(view: View, path: ByteString): Generator<[Ino, ByteString], undefined> {
  for (let above = directoryOf(path); above !== ''; above = directoryOf(above)) {
    const ino = view.resolve(above);
    if (ino !== undefined) yield [ino, path.slice(above.length + 1)];
  }
  yield [ROOT, path];
}

/** What a path of one view is called in another, in which its directories may lie elsewhere. */
export function pathIn(other: View, view: View, path: ByteString): ByteString {
  for (const [ino, rest] of directoriesAbove(view, path))
    if (other.find(ino)) return joinPath(other.pathOf(ino), rest);
  return path;
}

/** Editors save by replacing the inode, so the same place counts before the same inode. */
function sideBefore(prior: View, view: View, path: ByteString, after: Side | undefined): Side | undefined {
  const inPlace = sideAt(prior, pathIn(prior, view, path));
  if (inPlace ?? !after) return inPlace;
  const left = prior.find(after.ino)?.links.find((link) => !hasLink(after.inode, link));
  return left ? sideOf(prior, after.ino, left) : sideAt(prior, path);
}

export function turningAt(states: States, { state, path }: Spot): Turning {
  const { reader } = states;
  const view = reader.view(state);
  const source = reader.lastChangeOf(
    state,
    view.resolve(path) ?? directoriesAbove(view, path).next().value![0],
  );
  const first = reader.view(states.first(source, state));
  const [prior, then] = [reader.view(states.before(first.epoch)), pathIn(first, view, path)];
  const after = sideAt(first, then);
  const before = sideBefore(prior, first, then, after);
  const earlier = { state: prior.epoch, path: before?.path ?? pathIn(prior, first, then) };
  return { source, state: first.epoch, before, after, earlier };
}

/** Like `turningAt`. But a file that seems new may be one that was moved and saved anew, with no state kept in between. */
export async function tracedTurningAt(states: States, spot: Spot): Promise<Turning> {
  const turning = turningAt(states, spot);
  const { before, after, earlier, state } = turning;
  if (before || !after || !isFile(after.inode) || after.inode.dropped || earlier.state === NO_EPOCH)
    return turning;
  const { lost, gained } = await namesBetween(states.reader, earlier.state, state);
  const gone = [...lost].flatMap(([link, side]) =>
    gained.has(link) || after.view.find(side.ino) ? [] : side,
  );
  const [[former] = []] = await pairRenamed(gone, [after]);
  return former ? { ...turning, before: former, earlier: { ...earlier, path: former.path } } : turning;
}

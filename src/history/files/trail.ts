/** Follows a path back through the states: through renames, saving by a rename, and times at which nothing was there. */
import {
  type Branch,
  type Epoch,
  hasLink,
  type Ino,
  isFile,
  NO_EPOCH,
  ROOT,
  type View,
} from '../../store/index.js';
import { type ByteString, directoryOf, joinPath } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { namesBetween, type Side, sideOf } from '../diff/diff.js';
import { pairRenamed } from '../diff/renames.js';
import { isEditorScratch } from './scratch.js';
import type { States } from './states.js';

/** How far apart the two renames of one save may be. */
const [SAVE_SECONDS, SAVE_STEPS] = [2, 8];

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

/** Some editors move the file aside and then their draft into its place. The history goes on with the file, and not the draft. */
function acrossSave(states: States, turning: Turning): Turning {
  const { before: draft, after } = turning;
  if (!draft || draft.ino !== after?.ino || !isFile(after.inode) || hasLink(draft.inode, after.link))
    return turning;
  const isInSave = ({ state }: Spot): boolean => {
    if (state === NO_EPOCH) return false;
    if (isEditorScratch(draft.path)) return true;
    const [changedAt = 0] = states.reader.view(state).find(after.link[0])?.ctime ?? [];
    return !states.reader.checkpoints.at(state) && after.inode.ctime[0] - changedAt <= SAVE_SECONDS;
  };
  let spot = { state: draft.view.epoch, path: pathIn(draft.view, after.view, after.path) };
  for (let step = 0; step < SAVE_STEPS && isInSave(spot); step++) {
    const { before, earlier } = turningAt(states, spot);
    if (before) return before.ino === after.ino ? turning : { ...turning, before, earlier };
    spot = earlier;
  }
  return turning;
}

/** Like `turningAt`. But a file that seems new may be one that was moved and saved anew, with no state kept in between. */
export async function tracedTurningAt(states: States, spot: Spot): Promise<Turning> {
  const turning = acrossSave(states, turningAt(states, spot));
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

/** What the file that is at a path at the end of a state's line was called in that state. */
export async function formerPath(
  states: States,
  branch: Branch,
  { state, path }: Spot,
): Promise<ByteString | undefined> {
  const { reader } = states;
  const end = states.ends(branch).find((one) => reader.epochs.sees(one, state));
  if (end === undefined) return undefined;
  for (let spot = { state: end, path }; spot.state >= state; await breathe()) {
    const turning = await tracedTurningAt(states, spot);
    if (turning.state <= state)
      return sideAt(reader.view(state), pathIn(reader.view(state), reader.view(spot.state), spot.path))?.path;
    spot = turning.earlier;
  }
  return undefined;
}

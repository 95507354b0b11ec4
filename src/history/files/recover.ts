/** Brings back the last version of a deleted file or directory, and touches nothing else. */
import {
  type Epoch,
  hasLink,
  type Ino,
  isDirectory,
  type Link,
  NO_EPOCH,
  NO_SESSION,
  ROOT,
  type SessionNumber,
  type View,
} from '../../store/index.js';
import { type ByteString, directoryOf, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { nearest, suggesting } from '../../system/nearest.js';
import { breathe, type Requester } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import { PlannedTree } from '../apply/planned-tree.js';
import { settle } from '../apply/settle.js';
import { freeze } from '../checkpoint.js';
import { Classifier } from '../classes.js';
import { sameContentNow } from '../diff/content.js';
import { sameAttributes, type Side } from '../diff/diff.js';
import { Excluded, lacksHistory } from '../exclusions/excluded.js';
import { deletionsOn } from './deleted.js';
import { Removal, type Sides } from './removal.js';
import { isEditorScratch } from './scratch.js';
import type { States } from './states.js';
import { sideAt, type Turning, turningAt } from './trail.js';

/** What is to come back. */
export interface Recovery {
  /** Without the directories that are there. */
  sides: Sides;
  /** What was at the path, or is, and the last state that had all of it. */
  top: Side;
  whole: View;
  /** The paths in a directory that cannot come back with it. */
  lost: ByteString[];
  /** Some of those that had been deleted from it before. */
  earlier: ByteString[];
}

type LastSeen = Pick<Turning, 'before' | 'state'>;

async function lastRemovalOn(states: States, end: Epoch, path: ByteString): Promise<LastSeen | undefined> {
  const atEnd = sideAt(states.reader.view(end), path);
  if (atEnd) return { before: atEnd, state: end };
  for (let spot = { state: end, path }; spot.state !== NO_EPOCH; await breathe()) {
    const turning = turningAt(states, spot);
    if (turning.before) return turning;
    spot = turning.earlier;
  }
  return undefined;
}

/** The version that went last, which need not be the last that was written. Another machine's counts only if there is none. */
async function lastRemoval(states: States, live: Live, path: ByteString): Promise<LastSeen> {
  for (const withPulled of [false, true]) {
    const removals = [];
    for (const end of states.ownEnds(live.branch, withPulled))
      removals.push((await lastRemovalOn(states, end, path)) ?? []);
    const [last] = removals.flat().sort((a, b) => b.state - a.state);
    if (last) return last;
  }
  throw await notKept(states, live, path);
}

/** A directory that has lost no file may have been made anew, in place of the one that is meant. */
async function removalAt(
  states: States,
  live: Live,
  path: ByteString,
  last: LastSeen,
  exists: boolean,
): Promise<Removal> {
  const top = last.before!;
  const classes = new Classifier([top.view], live.root);
  const matters = (at: ByteString, { inode }: Side): boolean => {
    const found = classes.classify(at, isDirectory(inode));
    return found.kind === 'vcs' ? !found.isLock : !isEditorScratch(at);
  };
  const removal = new Removal(states, matters);
  let start = await removal.search(path, top, exists ? undefined : last.state);
  if (!isDirectory(top.inode) || (!exists && top.inode.size > 0)) return removal;
  while (!removal.whole && start !== NO_EPOCH) {
    const { before, state } = (await lastRemovalOn(states, start, path)) ?? {};
    if (!before || !isDirectory(before.inode) || (before.ino !== top.ino && top.view.find(before.ino))) break;
    start = await removal.search(path, before, state);
  }
  return removal;
}

async function notKept(states: States, live: Live, path: ByteString): Promise<EpochfsError> {
  const { reader } = states;
  const deletions = await deletionsOn(
    states,
    live.branch,
    reader.view(states.present ?? (await freeze(live, reader))),
  );
  const meant = nearest(
    toText(path),
    deletions.filter((one) => one.path !== path).map((one) => toText(one.path)),
  );
  return new EpochfsError(
    'PATH_NOT_FOUND',
    `no version of ${toText(path)} is kept`,
    suggesting(meant, '`epochfs log --deleted` lists what can be recovered'),
  );
}

/** The files whose bytes have gone. An ignored directory that has lost one must not come back in part, and stands for it. */
function lostFrom(recovery: Sides, classes: Classifier, excluded: Excluded | undefined): Set<ByteString> {
  const lost = new Set<ByteString>();
  for (const [at, side] of recovery) {
    if (!side.inode.dropped || excluded?.covers(at, false)) continue;
    const found = classes.classify(side.path, false);
    const depth = found.kind === 'ignored' ? side.path.slice(found.root.length).split('/').length - 1 : 0;
    let root = at;
    for (let up = 0; up < depth && recovery.has(directoryOf(root)); up++) root = directoryOf(root);
    lost.add(root);
  }
  return lost;
}

/** Into a directory that exists, it brings what that has lost. */
export async function findRecovery(states: States, live: Live, path: ByteString): Promise<Recovery> {
  const { reader, present } = states;
  const standing = sideAt(reader.view(present!), path);
  if (standing && (path === '' || !isDirectory(standing.inode))) throw existing(path);
  const last = standing ? { before: standing, state: present! } : await lastRemoval(states, live, path);
  const [excluded, top] = [Excluded.of(reader), last.before!];
  if (excluded?.covers(path, isDirectory(top.inode)))
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `${toText(path)} has no history`,
      '`epochfs exclude --list` shows the rules',
    );
  const { sides, earlier, whole = top.view } = await removalAt(states, live, path, last, !!standing);
  const lost = lostFrom(sides, new Classifier([top.view], live.root), excluded);
  if (lost.has(path))
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `the last version of ${toText(path)} is not kept: it was excluded, or did not fit the moments' budget`,
      '`epochfs log PATH` lists the versions that are',
    );
  for (const [at, { inode }] of sides)
    if (lost.has(at) || lacksHistory(excluded, at, inode) || (at !== path && !sides.has(directoryOf(at))))
      sides.delete(at);
  for (const [at, { view }] of standing ? sides : []) if (view.epoch === present) sides.delete(at);
  if (sides.size === 0) throw existing(path);
  return { sides, top, whole, lost: [...lost], earlier };
}

function existing(path: ByteString): EpochfsError {
  return new EpochfsError(
    'CONFLICT',
    `${toText(path) || '.'} exists, so nothing was changed`,
    '`epochfs log --deleted` lists what has gone, and `epochfs log PATH` the versions that `epochfs revert` can restore',
  );
}

/** The directory above a path. Those that are missing are made like the ones that held `side`. */
function directoryFor(tree: PlannedTree, path: ByteString, side: Side): Ino {
  const names = path.split('/').slice(0, -1);
  let directory = ROOT;
  for (const [depth, name] of names.entries()) {
    let child = tree.child([directory, name]);
    if (child !== undefined && !tree.isDirectory(child))
      throw new EpochfsError(
        'CONFLICT',
        `${toText(names.slice(0, depth + 1).join('/'))} is not a directory now`,
        'move it out of the way',
      );
    if (child === undefined) {
      let model = side.link[0];
      for (let up = names.length - 1; up > depth; up--) model = side.view.inode(model).links[0]?.[0] ?? model;
      tree.setContent((child = tree.exists(model) ? tree.newIno() : model), { view: side.view, ino: model });
      tree.link(child, [directory, name]);
    }
    directory = child;
  }
  return directory;
}

/** Whether the file was a hard link, and is still the same under one of the names that it had then. */
function livesOn(head: View, side: Side): boolean {
  const now = head.find(side.ino);
  if (!now || side.inode.links.length < 2 || !side.inode.links.some((link) => hasLink(now, link)))
    return false;
  return sameAttributes(now, side.inode) && sameContentNow({ view: head, ino: side.ino }, side);
}

/** A source gets a fresh mtime, and anything else its old one, as in an undo. */
export async function recover(
  live: Live,
  { sides, top, whole }: Recovery,
  session: SessionNumber,
  requester: Requester,
): Promise<void> {
  const { store, branch, head } = live;
  const [tree, classes] = [
    new PlannedTree(head, () => store.reserveIno()),
    new Classifier([head, top.view], live.root),
  ];
  const [placed, restored] = [new Map<ByteString, Ino>(), new Map<Ino, Ino>()];
  for (const [at, side] of sides) {
    if (!sides.has(directoryOf(at)) && head.resolve(at) !== undefined) throw existing(at);
    if (!placed.has(directoryOf(at))) placed.set(directoryOf(at), directoryFor(tree, at, side));
    const isRelinked = livesOn(head, side);
    const known = isRelinked ? side.ino : restored.get(side.ino);
    // One that is still open somewhere, or has moved or changed, stays what it is.
    const ino = known ?? (tree.exists(side.ino) || live.limbo.find(side.ino) ? tree.newIno() : side.ino);
    if (known === undefined) tree.setContent(ino, side);
    if (!isRelinked && classes.classify(at, isDirectory(side.inode)).kind !== 'source')
      tree.edit.setAttributes(ino, { mtime: side.inode.mtime });
    tree.link(ino, [placed.get(directoryOf(at))!, at.slice(at.lastIndexOf('/') + 1)] satisfies Link);
    if (!isRelinked) restored.set(side.ino, ino);
    placed.set(at, ino);
  }
  requester.commit();
  const isWork = session !== NO_SESSION;
  // Whoever deleted it stays apart from the session that brings it back.
  if (isWork) store.branches.sealBoundary(branch);
  store.branches.apply(branch, tree.edit, { session, madeFrom: whole.epoch, isWork });
  await Promise.all([settle(live), store.sync()]);
}

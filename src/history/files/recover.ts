/** Brings back the last version of a deleted file or directory, and touches nothing else. */
import {
  type Epoch,
  type Ino,
  isDirectory,
  type Link,
  linksMissingFrom,
  NO_EPOCH,
  ROOT,
  type SessionNumber,
  type View,
} from '../../store/index.js';
import { type ByteString, directoryOf, joinPath, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { nearest, suggesting } from '../../system/nearest.js';
import { breathe, type Requester } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import { PlannedTree } from '../apply/planned-tree.js';
import { settle } from '../apply/settle.js';
import { freeze } from '../checkpoint.js';
import { Classifier } from '../classes.js';
import { type Side, sideOf } from '../diff/diff.js';
import { Excluded, lacksHistory } from '../exclusions/excluded.js';
import { deletionsOn } from './deleted.js';
import type { States } from './states.js';
import { sideAt, type Turning, turningAt } from './trail.js';

/** A directory's removal may go on through moments that are this close together. */
const SAME_REMOVAL_MS = 1500;

/** What is to come back, by its path in the live tree, each directory before its entries. */
export type Recovery = Map<ByteString, Side>;

async function lastRemovalOn(
  states: States,
  end: Epoch,
  path: ByteString,
): Promise<Pick<Turning, 'before' | 'state'> | undefined> {
  const atEnd = sideAt(states.reader.view(end), path);
  if (atEnd) return { before: atEnd, state: end };
  for (let spot = { state: end, path }; spot.state !== NO_EPOCH; await breathe()) {
    const turning = turningAt(states, spot);
    if (turning.before) return turning;
    spot = turning.earlier;
  }
  return undefined;
}

function hasMoved({ ino, inode }: Side, later: View | undefined): boolean {
  return linksMissingFrom(inode.links, later?.find(ino)?.links ?? []).length > 0;
}

/** Adds what is not there yet. What has another name in `later` was moved, and not deleted. */
async function addTree(recovery: Recovery, top: Side, path: ByteString, later?: View): Promise<void> {
  const { view } = top;
  const entries: [ByteString, Side][] = [[path, top]];
  for (const [at, side] of entries) {
    const known = recovery.get(at);
    if (!known && !hasMoved(side, later)) recovery.set(at, side);
    if (!isDirectory(side.inode) || recovery.get(at)?.ino !== side.ino) continue;
    for (const { name, ino } of view.entries(side.inode))
      entries.push([joinPath(at, name), sideOf(view, ino, [side.ino, name], joinPath(side.path, name))]);
    await breathe();
  }
}

/** `rm -r` takes a while, so the last state that has a directory may have only the rest of it. */
async function addRemovedEarlier(
  states: States,
  recovery: Recovery,
  path: ByteString,
  gone: Epoch,
): Promise<void> {
  const { reader } = states;
  const { ino, view: last } = recovery.get(path)!;
  for (let [view, next] = [last, gone]; ;) {
    const [moment, following] = [reader.moments.at(view.epoch), reader.moments.at(next)];
    if (!moment || !following || following.time - moment.time > SAME_REMOVAL_MS) return;
    const earlier = reader.view(states.before(view.epoch));
    const link = earlier.find(ino)?.links[0];
    const count = recovery.size;
    if (link) await addTree(recovery, sideOf(earlier, ino, link), path, view);
    if (recovery.size === count) return;
    [view, next] = [earlier, view.epoch];
  }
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
function lostFrom(recovery: Recovery, classes: Classifier, excluded: Excluded | undefined): Set<ByteString> {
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

/** `lost` are the paths in a directory that cannot come back with it. */
export async function findRecovery(
  states: States,
  live: Live,
  path: ByteString,
): Promise<{ recovery: Recovery; lost: ByteString[] }> {
  const { reader } = states;
  const removals = [];
  for (const end of states.ownEnds(live.branch))
    removals.push((await lastRemovalOn(states, end, path)) ?? []);
  const [last] = removals.flat().sort((a, b) => b.before!.view.epoch - a.before!.view.epoch);
  if (!last) throw await notKept(states, live, path);
  const [recovery, excluded, top] = [new Map() as Recovery, Excluded.of(reader), last.before!];
  if (excluded?.covers(path, isDirectory(top.inode)))
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `${toText(path)} has no history`,
      '`epochfs exclude --list` shows the rules',
    );
  await addTree(recovery, top, path);
  if (isDirectory(top.inode)) await addRemovedEarlier(states, recovery, path, last.state);
  const lost = lostFrom(recovery, new Classifier([top.view], live.root), excluded);
  if (lost.has(path))
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `the last version of ${toText(path)} is not kept: it was excluded, or did not fit the moments' budget`,
      '`epochfs log PATH` lists the versions that are',
    );
  for (const [at, { inode }] of recovery)
    if (lost.has(at) || lacksHistory(excluded, at, inode) || (at !== path && !recovery.has(directoryOf(at))))
      recovery.delete(at);
  return { recovery, lost: [...lost] };
}

export function requireAbsent(head: View, path: ByteString): void {
  if (head.resolve(path) === undefined) return;
  throw new EpochfsError(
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

/** A source gets a fresh mtime, and anything else its old one, as in an undo. */
export async function recover(
  live: Live,
  recovery: Recovery,
  session: SessionNumber,
  requester: Requester,
): Promise<void> {
  const { store, branch, head } = live;
  const [path, top] = [...recovery][0]!;
  requireAbsent(head, path);
  const [tree, classes] = [
    new PlannedTree(head, store.nextIno()),
    new Classifier([head, top.view], live.root),
  ];
  const [placed, restored] = [
    new Map([[directoryOf(path), directoryFor(tree, path, top)]]),
    new Map<Ino, Ino>(),
  ];
  for (const [at, side] of recovery) {
    const known = restored.get(side.ino);
    // One that is still open somewhere, or has another name, stays what it is.
    const ino = known ?? (tree.exists(side.ino) || live.limbo.find(side.ino) ? tree.newIno() : side.ino);
    if (known === undefined) tree.setContent(ino, side);
    if (classes.classify(at, isDirectory(side.inode)).kind !== 'source')
      tree.edit.setAttributes(ino, { mtime: side.inode.mtime });
    tree.link(ino, [placed.get(directoryOf(at))!, at.slice(at.lastIndexOf('/') + 1)] satisfies Link);
    restored.set(side.ino, ino);
    placed.set(at, ino);
  }
  requester.commit();
  store.branches.apply(branch, tree.edit, { session, madeFrom: top.view.epoch });
  await Promise.all([settle(live), store.sync()]);
}

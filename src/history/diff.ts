import type { Store } from '../store/store.js';
import {
  type Epoch,
  type Ino,
  type Inode,
  isDirectory,
  type Link,
  linksMissingFrom,
  sameTime,
} from '../store/types.js';
import type { View } from '../store/view.js';
import { type ByteString, compareBytes } from '../system/bytes.js';
import { codeOf } from '../system/errors.js';
import { breathe } from '../system/tasks.js';
import { type Located, sameContent } from './content.js';

export interface Side extends Located {
  path: ByteString;
  inode: Inode;
}

/** What happened at one path. An addition has no `before`, a removal no `after`, and a rename has two paths. */
export interface PathChange {
  before?: Side;
  after?: Side;
  /** False if only the name, the mode, the owner or the xattrs differ. */
  contentDiffers: boolean;
}

export function pathOf(change: PathChange): ByteString {
  return (change.after ?? change.before)!.path;
}

function sideOf(view: View, ino: Ino, link: Link): Side {
  return { view, ino, path: view.pathOfLink(link), inode: view.inode(ino) };
}

export function sameXattrs(a: Inode, b: Inode): boolean {
  const isShared = ([name, value]: Inode['xattrs'][number]): boolean =>
    b.xattrs.some((other) => other[0] === name && Buffer.compare(other[1], value) === 0);
  return a.xattrs.length === b.xattrs.length && a.xattrs.every(isShared);
}

export function sameAttributes(a: Inode, b: Inode): boolean {
  return a.mode === b.mode && a.uid === b.uid && a.gid === b.gid && sameXattrs(a, b);
}

/** A file that cannot be read is reported as changed, so that one damaged file does not hide the rest. */
async function compare(before: Side, after: Side): Promise<PathChange | undefined> {
  const same = await sameContent(before, after).catch((error: unknown) => {
    if (codeOf(error) === 'STORE_DAMAGED') return false;
    throw error;
  });
  if (same && before.path === after.path && sameAttributes(before.inode, after.inode)) return undefined;
  return { before, after, contentDiffers: !same };
}

/** The names that the changed inodes lost, gained and kept. */
async function collect(
  from: View,
  to: View,
  inos: Iterable<Ino>,
): Promise<{ lost: Side[]; gained: Side[]; kept: [Side, Side][] }> {
  const found = { lost: [] as Side[], gained: [] as Side[], kept: [] as [Side, Side][] };
  for (const ino of inos) {
    await breathe();
    const [old, now] = [from.find(ino), to.find(ino)];
    if (old && now && sameTime(old.ctime, now.ctime)) continue;
    const [oldLinks, links] = [old?.links ?? [], now?.links ?? []];
    const gained = linksMissingFrom(oldLinks, links);
    for (const link of linksMissingFrom(links, oldLinks)) found.lost.push(sideOf(from, ino, link));
    for (const link of gained) found.gained.push(sideOf(to, ino, link));
    for (const link of linksMissingFrom(gained, links)) {
      const side = sideOf(to, ino, link);
      // Under a directory that moved, the file keeps its place: only the directory is a rename.
      found.kept.push([{ ...side, view: from, inode: old! }, side]);
    }
  }
  return found;
}

/** Pairs off the sides for which `keyOf` agrees, and removes them from the sets. */
function pairOff(lost: Set<Side>, gained: Set<Side>, keyOf: (side: Side) => string): [Side, Side][] {
  const waiting = new Map([...lost].map((side) => [keyOf(side), side]));
  return [...gained].flatMap((after): [Side, Side][] => {
    const before = waiting.get(keyOf(after));
    if (!before || !lost.delete(before)) return [];
    gained.delete(after);
    return [[before, after]];
  });
}

/**
 * What differs between two sealed epochs, sorted by path. A directory that moved is one rename. A
 * difference in times alone is no change.
 */
export async function diffEpochs(store: Store, from: Epoch, to: Epoch): Promise<PathChange[]> {
  const found = await collect(store.view(from), store.view(to), await store.changedBetween(from, to));
  const [lost, gained] = [new Set(found.lost), new Set(found.gained)];
  const pairs = [
    ...found.kept,
    // Editors save by replacing the inode, so for a file the same path counts before the same inode.
    ...pairOff(lost, gained, ({ ino, inode, path }) =>
      isDirectory(inode) ? `inode ${ino}` : `path ${path}`,
    ),
    ...pairOff(lost, gained, ({ ino, inode, path }) =>
      isDirectory(inode) ? `path ${path}` : `inode ${ino}`,
    ),
  ];
  const changes: PathChange[] = [
    ...[...lost].map((before) => ({ before, contentDiffers: true })),
    ...[...gained].map((after) => ({ after, contentDiffers: true })),
  ];
  for (const [before, after] of pairs) {
    const change = await compare(before, after);
    if (change) changes.push(change);
    await breathe();
  }
  return changes.sort((a, b) => compareBytes(pathOf(a), pathOf(b)));
}

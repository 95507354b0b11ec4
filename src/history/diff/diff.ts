import {
  type Epoch,
  type Ino,
  type Inode,
  isDirectory,
  type Link,
  linksMissingFrom,
  type Reader,
  ROOT,
  sameTime,
  type View,
} from '../../store/index.js';
import { type ByteString, compareBytes, joinPath } from '../../system/bytes.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import { Excluded, lacksHistory } from '../exclusions/excluded.js';
import { type Located, sameContent } from './content.js';

/** Every change holds its whole path, so a small tree that is deep enough could otherwise fill the memory. */
const MAX_PATH_BYTES = 512 << 20;

/** The root is in no directory. Its sides have this link, whose path is empty. */
const ROOT_LINK: Link = [ROOT, ''];

export interface Side extends Located {
  link: Link;
  path: ByteString;
  inode: Inode;
  /** In an expanded difference, the moved directory that took it along. */
  carrier?: Ino;
}

/** What happened at one path. An addition has no `before`, a removal no `after`, and a rename has two paths. */
export interface PathChange {
  before?: Side;
  after?: Side;
  /** False if only the name, the mode, the owner or the xattrs differ. */
  contentDiffers: boolean;
}

export interface Difference {
  from: View;
  to: View;
  /** Sorted by path. */
  changes: PathChange[];
  /** Whether each directory that moved appears as all the paths below it, and not as one rename. */
  expanded: boolean;
}

/** Says whether the move of a directory from one path to another cannot stand as one change. */
export type Splits = (from: ByteString, to: ByteString) => boolean;

export function pathOf(change: PathChange): ByteString {
  return (change.after ?? change.before)!.path;
}

export function sidesOf({ before, after }: PathChange): Side[] {
  return [before, after].filter((side) => side !== undefined);
}

export function isRename({ before, after }: PathChange): boolean {
  return before !== undefined && after !== undefined && before.path !== after.path;
}

export function byPath(a: PathChange, b: PathChange): number {
  return compareBytes(pathOf(a), pathOf(b));
}

export function sideOf(view: View, ino: Ino, link: Link, path = view.pathOfLink(link)): Side {
  return { view, ino, link, path, inode: view.inode(ino) };
}

/** The names of those that `other` lacks, or has with another value. */
export function xattrsMissingFrom(other: Inode, { xattrs }: Inode): ByteString[] {
  const isShared = ([name, value]: Inode['xattrs'][number]): boolean =>
    other.xattrs.some((one) => one[0] === name && Buffer.compare(one[1], value) === 0);
  return xattrs.filter((one) => !isShared(one)).map(([name]) => name);
}

export function sameXattrs(a: Inode, b: Inode): boolean {
  return a.xattrs.length === b.xattrs.length && xattrsMissingFrom(b, a).length === 0;
}

export function sameAttributes(a: Inode, b: Inode): boolean {
  return a.mode === b.mode && a.uid === b.uid && a.gid === b.gid && sameXattrs(a, b);
}

/** A file that cannot be read is reported as changed, so that one damaged file does not hide the rest. */
export async function compare(before: Side, after: Side): Promise<PathChange | undefined> {
  const same = await sameContent(before, after).catch((error: unknown) => {
    if (codeOf(error) === 'STORE_DAMAGED') return false;
    throw error;
  });
  if (same && before.path === after.path && sameAttributes(before.inode, after.inode)) return undefined;
  return { before, after, contentDiffers: !same };
}

/** The names that the changed inodes lost and gained, by link, and those that they kept. */
export class Names {
  readonly lost = new Map<string, Side>();
  readonly gained = new Map<string, Side>();
  readonly kept = new Map<string, [Side, Side]>();
  readonly moved: [Side, Side][] = [];
  /** Whether a directory has moved into or out of the paths that have no history, which no rename can describe. */
  crossesExclusion = false;
  #pathBytes = 0;
  /** The names at which either side has lost a file's bytes. */
  readonly #hollow = new Set<string>();

  constructor(
    readonly from: View,
    readonly to: View,
    private readonly excluded?: Excluded,
  ) {}

  add(ino: Ino): void {
    const [old, now] = [this.from.find(ino), this.to.find(ino)];
    if (old && now && sameTime(old.ctime, now.ctime)) return;
    if (ino === ROOT) return old && now && this.#addRoot(old, now);
    const [oldLinks, links] = [old?.links ?? [], now?.links ?? []];
    const lost = linksMissingFrom(links, oldLinks).map((link) => this.#sideOf(this.from, ino, link));
    const gained = linksMissingFrom(oldLinks, links).map((link) => this.#sideOf(this.to, ino, link));
    for (const side of lost) this.#enter(this.lost, side);
    for (const side of gained) this.#enter(this.gained, side);
    if (lost[0] && gained[0] && isDirectory(now!)) {
      const ends = [lost[0], gained[0]].filter((side) => this.#hasHistory(side));
      if (ends.length > 0) this.moved.push([lost[0], gained[0]]);
      this.crossesExclusion ||= ends.length === 1;
    }
    for (const link of linksMissingFrom(
      gained.map((side) => side.link),
      links,
    )) {
      const side = this.#sideOf(this.to, ino, link);
      // Under a directory that moved, the file keeps its place: only the directory is a rename.
      const sides: [Side, Side] = [{ ...side, view: this.from, inode: old! }, side];
      if (sides.every((one) => this.#hasHistory(one))) this.kept.set(link.join('/'), sides);
    }
  }

  /** What took the place of a file whose bytes are gone is no change either. */
  dropReplacements(): void {
    for (const key of this.#hollow) for (const sides of [this.lost, this.gained]) sides.delete(key);
  }

  /** Whether directories moved, and a path also passed from one directory to another, which a rename cannot describe. */
  isTangled(): boolean {
    if (this.moved.length === 0) return false;
    const parents = new Map([...this.lost.values()].map(({ path, link }) => [path, link[0]]));
    return [...this.gained.values()].some(({ path, link }) => (parents.get(path) ?? link[0]) !== link[0]);
  }

  /** Makes everything below each moved directory lost at its old path and gained at its new one. */
  async expand(): Promise<void> {
    for (const [before, after] of this.moved) {
      await this.#addBelow(before, this.lost);
      await this.#addBelow(after, this.gained);
    }
    this.dropReplacements();
  }

  #addRoot(old: Inode, now: Inode): void {
    if (sameAttributes(old, now)) return;
    this.kept.set(ROOT_LINK.join('/'), [
      sideOf(this.from, ROOT, ROOT_LINK),
      sideOf(this.to, ROOT, ROOT_LINK),
    ]);
  }

  #hasHistory({ path, inode }: Side): boolean {
    return !lacksHistory(this.excluded, path, inode);
  }

  #enter(sides: Map<string, Side>, side: Side): void {
    if (this.#hasHistory(side)) sides.set(side.link.join('/'), side);
    else if (side.inode.dropped) this.#hollow.add(side.link.join('/'));
  }

  #sideOf(view: View, ino: Ino, link: Link, path?: ByteString): Side {
    const side = sideOf(view, ino, link, path);
    if ((this.#pathBytes += side.path.length) <= MAX_PATH_BYTES) return side;
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'the paths that differ add up to more than the limit of 512 MiB, so nothing was changed',
      'take a smaller step, or use `epochfs rollback`, which has no such limit',
    );
  }

  async #addBelow(top: Side, into: Map<string, Side>): Promise<void> {
    const [{ view, ino: carrier }, directories] = [top, [top]];
    for (const { ino, inode, path } of directories) {
      for (const { name, ino: child } of view.entries(inode)) {
        const side = { ...this.#sideOf(view, child, [ino, name], joinPath(path, name)), carrier };
        this.#enter(into, side);
        this.kept.delete(side.link.join('/'));
        if (isDirectory(side.inode)) directories.push(side);
        await breathe();
      }
    }
  }
}

/** Pairs off the sides for which `keyOf` gives the same key, and removes them from the sets. */
export function pairOff(
  lost: Set<Side>,
  gained: Set<Side>,
  keyOf: (side: Side) => string | undefined,
): [Side, Side][] {
  const waiting = new Map<string | undefined, Side[]>();
  for (const side of lost) {
    const key = keyOf(side);
    if (key !== undefined && !waiting.get(key)?.push(side)) waiting.set(key, [side]);
  }
  return [...gained].flatMap((after): [Side, Side][] => {
    const before = waiting.get(keyOf(after))?.pop();
    if (!before) return [];
    lost.delete(before);
    gained.delete(after);
    return [[before, after]];
  });
}

export async function namesBetween(
  reader: Reader,
  a: Epoch,
  b: Epoch,
  excluded = Excluded.of(reader),
): Promise<Names> {
  reader.widenCaches();
  const names = new Names(reader.view(a), reader.view(b), excluded);
  for (const ino of await reader.changedBetween(a, b)) {
    names.add(ino);
    await breathe();
  }
  names.dropReplacements();
  return names;
}

/** What differs between two sealed epochs, which it pins. A difference in times alone is no change. */
export async function diffEpochs(
  reader: Reader,
  a: Epoch,
  b: Epoch,
  splits: Splits = () => false,
  excluded?: Excluded,
): Promise<Difference> {
  const names = await namesBetween(reader, a, b, excluded);
  const expanded =
    names.crossesExclusion ||
    names.isTangled() ||
    names.moved.some(([before, after]) => splits(before.path, after.path));
  if (expanded) await names.expand();
  const [lost, gained] = [new Set(names.lost.values()), new Set(names.gained.values())];
  const pairs = [
    ...names.kept.values(),
    ...pairOff(lost, gained, ({ ino, inode }) => (isDirectory(inode) && !expanded ? String(ino) : undefined)),
    // Editors save by replacing the inode, so for a file the same path counts before the same inode.
    ...pairOff(lost, gained, ({ inode, path }) => `${isDirectory(inode)} ${path}`),
    ...pairOff(lost, gained, ({ ino, inode }) => (isDirectory(inode) ? undefined : String(ino))),
  ];
  return { from: names.from, to: names.to, changes: await changesOf(lost, gained, pairs), expanded };
}

/** `lost` and `gained` are the sides that have no partner. */
export async function changesOf(
  lost: Set<Side>,
  gained: Set<Side>,
  pairs: (readonly [Side, Side])[],
): Promise<PathChange[]> {
  const changes: PathChange[] = [
    ...[...lost].map((before) => ({ before, contentDiffers: true })),
    ...[...gained].map((after) => ({ after, contentDiffers: true })),
  ];
  for (const [before, after] of pairs) {
    const change = await compare(before, after);
    if (change) changes.push(change);
    await breathe();
  }
  return changes.sort(byPath);
}

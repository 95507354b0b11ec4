import {
  type Edit,
  type Ino,
  isDirectory,
  type Link,
  linksMissingFrom,
  ROOT,
  successor,
  type View,
} from '../../store/index.js';
import { type ByteString, compareBytes, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { type Difference, type PathChange, sameAttributes, type Side, sideOf } from '../diff/diff.js';
import { PlannedTree } from './planned-tree.js';

/**
 * Turns chosen changes into an edit that is valid on the live tree, whatever state that is in. An inode
 * comes back under its own number where it can, so that it shares its extents' pages with history.
 */
export class Plan {
  /** Paths where something that was not chosen stands in the way. The edit removes it. */
  readonly obstructed: ByteString[] = [];
  /** Directories that were to be removed and hold something that stays. */
  readonly spared = new Set<PathChange>();
  readonly #planned: PlannedTree;
  /** The live inode that stands for each inode of the target. */
  readonly #placed = new Map<Ino, Ino>([[ROOT, ROOT]]);
  /** Directories that have left their place, and not yet got their new one. */
  readonly #moving = new Set<Ino>();

  constructor(
    live: View,
    private readonly difference: Difference,
    private nextIno: Ino,
  ) {
    this.#planned = new PlannedTree(live);
    const pending = difference.changes.filter((change) => !this.#restoreInPlace(change));
    for (const change of pending) this.#takeOut(change);
    const removals = pending.filter(({ before, after }) => before && !after && isDirectory(before.inode));
    for (const change of removals.sort((a, b) => compareBytes(b.before!.path, a.before!.path)))
      this.#removeIfEmpty(change);
    for (const { after } of pending) if (after) this.#place(after);
    // Clearing an obstacle must not have cut off a directory that was given new entries.
    const lost = pending.find(
      ({ after }) => after && !this.#isInside(this.#directoryFor(after.link[0]), ROOT),
    );
    if (lost) throw tangled(lost.after!.path);
  }

  get edit(): Edit {
    return this.#planned.edit;
  }

  #isThere({ ino, link }: Side): boolean {
    return this.#planned.child(link) === ino;
  }

  #restoreInPlace({ before, after }: PathChange): boolean {
    if (!before || before.path !== after?.path || !this.#isThere(before)) return false;
    if (before.ino !== after.ino && !isDirectory(before.inode)) return false;
    if (!this.#placed.has(after.ino)) this.#planned.restore(before.ino, after);
    this.#placed.set(after.ino, before.ino);
    return true;
  }

  #takeOut({ before, after }: PathChange): void {
    if (!before || !this.#isThere(before) || (isDirectory(before.inode) && !after)) return;
    this.#planned.unlink(before.ino, before.link);
    if (!isDirectory(before.inode)) return;
    this.#moving.add(before.ino);
    if (!sameAttributes(before.inode, after!.inode)) this.#planned.restore(before.ino, after!);
  }

  #removeIfEmpty(change: PathChange): void {
    const before = change.before!;
    if (!this.#isThere(before)) return;
    if (this.#planned.isEmpty(before.ino)) this.#planned.unlink(before.ino, before.link);
    else this.spared.add(change);
  }

  #place(side: Side): void {
    if (isDirectory(side.inode)) return void this.#directoryFor(side.ino);
    const link: Link = [this.#directoryFor(side.link[0]), side.link[1]];
    this.#clear(link, side.path);
    this.#planned.link(this.#placed.get(side.ino) ?? this.#bringBack(side), link);
  }

  /** An inode that still has a name that it should not have belongs to that name, and is cloned. */
  #bringBack(side: Side): Ino {
    const planned = this.#planned;
    const isFree = isDirectory(side.inode) ? !planned.exists(side.ino) : this.#hasOnlyRightNames(side);
    const ino = isFree ? side.ino : this.nextIno;
    if (!isFree) this.nextIno = successor(ino);
    planned.restore(ino, side);
    this.#placed.set(side.ino, ino);
    return ino;
  }

  #hasOnlyRightNames({ ino, inode }: Side): boolean {
    const { from, to, expanded } = this.difference;
    const links = this.#planned.links(ino);
    if (linksMissingFrom(inode.links, links).length > 0) return false;
    return (
      !expanded || links.every((link) => from.find(link[0]) && from.pathOfLink(link) === to.pathOfLink(link))
    );
  }

  /** The live directory that stands for one of the target's, which is moved or made if need be. */
  #directoryFor(ino: Ino): Ino {
    const planned = this.#planned;
    const known = this.#placed.get(ino);
    if (known !== undefined) return known;
    const { to, expanded } = this.difference;
    const moving = this.#moving.delete(ino);
    if (!moving && !expanded && planned.links(ino).length > 0) return ino;
    const side = sideOf(to, ino, to.inode(ino).links[0]!);
    const link: Link = [this.#directoryFor(side.link[0]), side.link[1]];
    const present = planned.child(link);
    if (!moving && present !== undefined && planned.isDirectory(present))
      return this.#placed.set(ino, present).get(ino)!;
    this.#clear(link, side.path);
    const placed = moving ? ino : this.#bringBack(side);
    // Someone else has moved its old parent into it. No force can put a directory inside itself.
    if (moving && this.#isInside(link[0], ino)) throw tangled(side.path);
    planned.link(placed, link);
    return this.#placed.set(ino, placed).get(ino)!;
  }

  #isInside(directory: Ino, outer: Ino): boolean {
    let at: Ino | undefined = directory;
    while (at !== undefined && at !== outer) at = this.#planned.links(at)[0]?.[0];
    return at === outer;
  }

  #clear(link: Link, path: ByteString): void {
    const ino = this.#planned.child(link);
    if (ino === undefined) return;
    this.obstructed.push(path);
    this.#removeTree(ino, link);
  }

  #removeTree(ino: Ino, link: Link): void {
    const planned = this.#planned;
    for (const name of planned.isDirectory(ino) ? planned.names(ino) : [])
      this.#removeTree(planned.child([ino, name])!, [ino, name]);
    planned.unlink(ino, link);
  }
}

function tangled(path: ByteString): EpochfsError {
  const hint = "name the paths to restore, or go back with everyone's changes";
  return new EpochfsError(
    'CONFLICT',
    `${toText(path)} cannot be put back, because someone else has moved the directories around it`,
    hint,
  );
}

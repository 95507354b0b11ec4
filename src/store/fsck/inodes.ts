/** The rules for one inode. Each check is given an earlier version that passed, and looks at what is new. */
import { constants } from 'node:fs';
import { type Extent, startOf } from '../data/extents.js';
import { type Range, subtract, union } from '../data/ranges.js';
import { type Entry, findEntry } from '../tree/entries.js';
import type { State } from '../tree/state.js';
import type { Tree } from '../tree/tree.js';
import { hasLink, type Ino, type InodeRecord, isDirectory, type Link, ROOT } from '../types.js';
import { ensure } from './reading.js';
import { changedRows, type RowChanges, type Side } from './rows.js';

/** What is left to check after an inode's own records. */
export interface Unchecked {
  entries: Entry[];
  /** Parts of the inode's stream. */
  ranges: Range[];
}

const DIRECTORY_TYPE = constants.S_IFDIR >>> 12;

function growth<R>({ added, removed }: RowChanges<R>, weigh: (row: R) => number): number {
  const total = (rows: R[]): number => rows.reduce((sum, row) => sum + weigh(row), 0);
  return total(added) - total(removed);
}

function checkDirectory(state: State, ino: Ino, before: Side, after: Side): Unchecked {
  const changes = changedRows<Entry>(state, before, after);
  const grewBy = (field: 'size' | 'subdirectories'): number =>
    (after.inode?.[field] ?? 0) - (before.inode?.[field] ?? 0);
  ensure(grewBy('size') === growth(changes, () => 1), `directory ${ino} miscounts its entries`);
  ensure(
    grewBy('subdirectories') === growth(changes, (entry) => Number(entry[3] === DIRECTORY_TYPE)),
    `directory ${ino} miscounts its subdirectories`,
  );
  return { entries: [...changes.removed, ...changes.added], ranges: [] };
}

function checkFile(state: State, ino: Ino, before: Side, after: Side, file: InodeRecord): Unchecked {
  const changes = changedRows<Extent>(state, before, after);
  for (const extent of changes.added) {
    const found = after.tree.extents(file, startOf(extent), extent[0]);
    ensure(extent[1] > 0 && startOf(extent) >= 0, `an extent of inode ${ino} has no proper length`);
    ensure(found.length === 1 && found[0]![0] === extent[0], `extents of inode ${ino} overlap`);
  }
  ensure(after.tree.extents(file, file.size).length === 0, `inode ${ino} has an extent past its end`);
  ensure(
    file.allocated - (before.inode?.allocated ?? 0) === growth(changes, (extent) => extent[1]),
    `inode ${ino} miscounts its bytes`,
  );
  const rangeOf = ([, length, address]: Extent): Range => [address, address + length];
  return {
    entries: [],
    ranges: file.dropped
      ? []
      : subtract(union(changes.added.map(rangeOf)), union(changes.removed.map(rangeOf))),
  };
}

/** Synchronous, so it holds for an inode that is being written too. */
export function checkInode(state: State, ino: Ino, before: Side, after: Side): Unchecked {
  ensure(
    !after.inode || ino < state.counters.nextIno,
    `inode ${ino} has a number that is yet to be given out`,
  );
  if (isDirectory(after.inode ?? before.inode ?? { mode: 0 }))
    return checkDirectory(state, ino, before, after);
  const passed = before.inode?.dropped ? { ...before, inode: undefined } : before;
  return after.inode ? checkFile(state, ino, passed, after, after.inode) : { entries: [], ranges: [] };
}

/** Every inode of a tree can be reached from the root. `placed` are the directories above which there is no cycle, and is added to. */
export function checkPlace(tree: Tree, ino: Ino, placed: Set<Ino>): void {
  const inode = tree.find(ino);
  if (ino === ROOT) return ensure(inode && isDirectory(inode), 'the root directory is missing');
  if (!inode) return;
  ensure(inode.links.length > 0, `inode ${ino} has no name`);
  if (!isDirectory(inode)) return;
  ensure(inode.links.length === 1, `directory ${ino} has several names`);
  const seen = new Set<Ino>();
  for (
    let at: Ino | undefined = ino;
    at !== undefined && !placed.has(at);
    at = tree.find(at)?.links[0]?.[0]
  ) {
    ensure(!seen.has(at), `directory ${at} lies inside itself`);
    seen.add(at);
  }
  for (const directory of seen) placed.add(directory);
}

/** A directory has an entry exactly if the inode has the link. */
export function checkName(tree: Tree, [directory, name]: Link, ino: Ino): void {
  const parent = tree.find(directory);
  const entry = parent && isDirectory(parent) ? findEntry(tree, parent.root, name) : undefined;
  const inode = tree.find(ino);
  const linked = hasLink(inode, [directory, name]);
  if (entry?.[2] !== ino) return ensure(!linked, `directory ${directory} lacks an entry for inode ${ino}`);
  ensure(inode, `directory ${directory} has an entry for inode ${ino}, which does not exist`);
  ensure(linked, `inode ${ino} lacks a link to directory ${directory}`);
  ensure(entry[3] === inode.mode >>> 12, `the entry for inode ${ino} has the wrong type`);
}

/** The one change to sealed epochs: taking names out of all of them. */
import { constants } from 'node:fs';
import { tolerating } from '../../system/errors.js';
import { leafFor, pageIds } from '../index/btree.js';
import type { Removal } from '../journal/records.js';
import { type Epoch, type Ino, type Link, linksMissingFrom, NO_EPOCH, type PageId } from '../types.js';
import { findEntry } from './entries.js';
import type { State } from './state.js';
import { Tree } from './tree.js';

const DIRECTORY_TYPE = constants.S_IFDIR >>> 12;

/** A version that no survivor sees may already have lost its pages. Nothing will read it again. */
function ifWhole<T>(read: () => T): T | undefined {
  return tolerating(['STORE_DAMAGED'], read);
}

/** Rows are removed and pages are not, because later epochs share the pages above them. */
function removeEntry(state: State, ino: Ino, [directory, name]: Link): void {
  const found = state.inodes.epochsOf(directory).flatMap((epoch) => {
    const tree = new Tree(state, epoch);
    const root = tree.find(directory)?.root;
    const entry = root && ifWhole(() => findEntry(tree, root, name));
    return root && entry?.[2] === ino ? [{ epoch, entry, leaf: leafFor(tree, root, entry[0]) }] : [];
  });
  for (const { epoch, entry, leaf } of found) {
    const inode = state.inodes.edit(epoch, directory);
    const page = leaf === undefined ? inode.root : state.pages.edit(state.pages.sourceOf(epoch, leaf), leaf);
    page.rows = page.rows.filter((row) => row[0] !== entry[0]);
    inode.size--;
    if (entry[3] === DIRECTORY_TYPE) inode.subdirectories--;
  }
}

function outsideLimbo(state: State, epochs: Epoch[]): Epoch[] {
  const limbos = [...state.branches.values()].map(({ limbo }) => limbo);
  return epochs.filter((epoch) => !limbos.includes(epoch));
}

/** A page may have versions in epochs whose version of the inode has been collected. */
function eraseInode(state: State, ino: Ino, epochs: Epoch[]): void {
  const pages = new Set<PageId>();
  for (const epoch of epochs) {
    const tree = new Tree(state, epoch);
    const root = tree.find(ino)?.root;
    for (const id of (root && ifWhole(() => pageIds(tree, root))) ?? []) pages.add(id);
  }
  for (const id of pages) state.pages.erase(outsideLimbo(state, state.pages.epochsOf(id)), id);
  state.inodes.erase(epochs, ino);
}

/** Adds to `growth` how each epoch's own change to the size of its tree is altered. */
function stripLinks(
  state: State,
  ino: Ino,
  epochs: Epoch[],
  keep: (links: readonly Link[]) => readonly Link[],
  growth: Map<Epoch, number>,
): void {
  const { inodes } = state;
  const count = (sign: number): void => {
    for (const epoch of epochs) {
      const [own, inherited] = [epoch, state.epochs.parentOf(epoch)].map(
        (at) => inodes.get(at, ino)?.allocated ?? 0,
      );
      growth.set(epoch, (growth.get(epoch) ?? 0) + sign * (own! - inherited!));
    }
  };
  count(-1);
  const kept = epochs.map((epoch) => keep(inodes.get(epoch, ino)?.links ?? []));
  if (kept.every((links) => links.length === 0)) return eraseInode(state, ino, epochs);
  epochs.forEach((epoch, i) => {
    if (kept[i]!.length > 0) inodes.edit(epoch, ino).links = kept[i]!;
    else inodes.set(epoch, ino, null);
  });
  count(1);
}

/** What is in limbo is still open, and stays until it is closed. */
export function purge(state: State, { entries, directories, files }: Removal): void {
  const [gone, growth] = [new Set(directories), new Map<Epoch, number>()];
  for (const [ino, link] of entries) removeEntry(state, ino, link);
  for (const ino of [...directories, ...files]) {
    const named = entries.filter((entry) => entry[0] === ino).map(([, link]) => link);
    const keep = (links: readonly Link[]): Link[] =>
      linksMissingFrom(named, links).filter(([directory]) => !gone.has(directory));
    stripLinks(state, ino, outsideLimbo(state, state.inodes.epochsOf(ino)), keep, growth);
    if (!gone.has(ino)) state.candidates.add('stream', ino);
  }
  for (const { epoch, shared } of state.checkpoints.all())
    if (shared?.tree) state.checkpoints.share(epoch, { ...shared, tree: undefined });
  growth.set(NO_EPOCH, 0);
  for (const epoch of state.epochs.all()) {
    growth.set(epoch, (growth.get(epoch) ?? 0) + growth.get(state.epochs.parentOf(epoch))!);
    state.epochs.grow(epoch, growth.get(epoch)!);
  }
}

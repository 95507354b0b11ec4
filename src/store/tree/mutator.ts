import type { ByteString } from '../../system/bytes.js';
import { cover, punch } from '../data/extents.js';
import { damaged } from '../errors.js';
import { clear, emptyPage, put, remove } from '../index/btree.js';
import type { Mutation } from '../journal/records.js';
import {
  type BranchRecord,
  type Epoch,
  type Ino,
  type InodeRecord,
  isDirectory,
  isFile,
  type SessionNumber,
  successor,
  type Time,
} from '../types.js';
import { type Entry, findEntry, freeKey } from './entries.js';
import { assignAttributes, created, type MutationOf } from './foresee.js';
import type { State } from './state.js';
import { Tree } from './tree.js';
import { WritableTree } from './writable-tree.js';

/** The kernel has seen a `request`, and has yet to hear of an `application`. What a `carry` removes, it has never had. */
type Cause = 'request' | 'application' | 'carry';

/** Applies the mutations of one journal record to a branch. Whoever wrote the record has checked that they are valid. */
export class Mutator {
  readonly #head: WritableTree;
  readonly #limbo: WritableTree;
  #unlinked: MutationOf<'unlink'>[] | undefined;

  constructor(
    private readonly state: State,
    branch: Pick<BranchRecord, 'head' | 'limbo'>,
    private readonly session: SessionNumber | undefined,
    private readonly time: Time,
    private readonly payloadPosition: number,
  ) {
    this.#head = new WritableTree(state, branch.head);
    this.#limbo = new WritableTree(state, branch.limbo);
  }

  /** `between` may edit other branches. Streams are shared, and must grow in the journal's order, so it is not called before a `fill`. */
  apply(mutations: readonly Mutation[], cause: Cause, between?: () => void): void {
    const quiet = between ? mutations.findLastIndex((mutation) => mutation[0] === 'fill') : Infinity;
    for (let at = 0; at < mutations.length; at++) {
      this.#mutate(mutations[at]!);
      if (at >= quiet) between!();
    }
    // Only now, because an exchange leaves two inodes without a name for a moment.
    for (const [, ino] of this.#unlinked ?? []) {
      if (this.#head.find(ino)?.links.length === 0) this.#retire(ino, cause);
      between?.();
    }
  }

  #mutate(mutation: Mutation): void {
    switch (mutation[0]) {
      case 'create':
        return this.#create(mutation);
      case 'link':
        return this.#link(mutation[1], mutation[2], mutation[3]);
      case 'unlink':
        return this.#unlink(mutation);
      case 'attributes':
        return assignAttributes(this.#touch(this.#home(mutation[1]), mutation[1]), mutation[2]);
      case 'xattr':
        return this.#setXattr(mutation[1], mutation[2], mutation[3]);
      case 'write':
        return this.#write(mutation);
      case 'chunks':
        return this.#putChunks(mutation);
      case 'writer':
        return this.state.inodes.addWriters(this.#head.epoch, mutation[1], [mutation[2]]);
      case 'resize':
        return this.#resize(mutation[1], mutation[2]);
      case 'punch':
        return this.#punch(mutation[1], mutation[2], mutation[3]);
      case 'restore':
        return this.#restore(mutation[1], new Tree(this.state, mutation[2]), mutation[3]);
      case 'times':
        return this.#restoreTimes(mutation[1], new Tree(this.state, mutation[2]));
      case 'fill':
        return this.#fill(mutation[1], mutation[2]);
      case 'adopt':
        return this.#adopt(mutation[1], mutation[2]);
      case 'release':
        return this.#replace(this.#limbo, mutation[1], undefined);
    }
  }

  #claim(ino: Ino): void {
    const { counters } = this.state;
    if (ino >= counters.nextIno) counters.nextIno = successor(ino);
  }

  #home(ino: Ino): WritableTree {
    return this.#head.find(ino) ? this.#head : this.#limbo;
  }

  #touch(home: WritableTree, ino: Ino): InodeRecord {
    const inode = home.editInode(ino, this.session);
    inode.ctime = this.time;
    return inode;
  }

  #modify(home: WritableTree, ino: Ino): InodeRecord {
    const inode = this.#touch(home, ino);
    inode.mtime = this.time;
    return inode;
  }

  #create(mutation: MutationOf<'create'>): void {
    const [ino, directory, name] = [mutation[1], mutation[2], mutation[3]];
    const inode = created(mutation, this.time);
    this.#claim(ino);
    if (isFile(inode)) this.state.streams.begin(ino);
    (directory ? this.#head : this.#limbo).createInode(ino, inode, this.session);
    if (directory) this.#enter(ino, inode, directory, name);
  }

  #restore(ino: Ino, from: Tree, source: Ino): void {
    const wanted = from.inode(source);
    const links = this.#head.find(ino)?.links;
    if (isFile(wanted) && ino === source) this.#replace(this.#head, ino, from);
    else if (!links) this.#copyAs(ino, from, source);
    const { mode, uid, gid, xattrs } = wanted;
    const inode = Object.assign(this.#touch(this.#head, ino), { mode, uid, gid, links: links ?? [] });
    this.#assignXattrs(ino, inode, xattrs);
    inode.mtime = this.time;
  }

  #restoreTimes(ino: Ino, from: Tree): void {
    const { atime, mtime, ctime, btime } = from.inode(ino);
    Object.assign(this.#head.editInode(ino), { atime, mtime, ctime, btime });
  }

  /** Makes an inode like `source`, but with pages of its own. A directory starts empty. */
  #copyAs(ino: Ino, from: Tree, source: Ino): void {
    const wanted = from.inode(source);
    this.#claim(ino);
    const size = isDirectory(wanted) ? 0 : wanted.size;
    this.state.inodes.set(this.#head.epoch, ino, { ...wanted, size, subdirectories: 0, root: emptyPage() });
    if (!isFile(wanted)) return;
    const extents = from.extents(wanted);
    const { root } = this.#head.editInode(ino);
    for (const extent of extents) put(this.#head, root, extent);
    this.#head.grow(wanted.allocated);
    this.state.streams.clone(ino, source, extents);
  }

  #link(ino: Ino, directory: Ino, name: ByteString): void {
    if (this.#home(ino) === this.#limbo) {
      this.#head.copyInode(ino, this.#limbo);
      this.#limbo.copyInode(ino, undefined);
    }
    this.#enter(ino, this.#touch(this.#head, ino), directory, name);
    // A file that replaces another is taken to build on it, and the other may leave no record in this epoch.
    const replaced = this.#unlinked?.at(-1);
    if (replaced?.[2] !== directory || replaced[3] !== name) return;
    for (const writer of this.state.inodes.version(this.#head.epoch, replaced[1]).writers)
      this.#head.editInode(ino, writer);
  }

  #enter(ino: Ino, inode: InodeRecord, directory: Ino, name: ByteString): void {
    const parent = this.#resizeDirectory(directory, inode, 1);
    put(this.#head, parent.root, [
      freeKey(this.#head, parent.root, name),
      name,
      ino,
      inode.mode >>> 12,
    ] satisfies Entry);
    inode.links = [...inode.links, [directory, name]];
  }

  #unlink(mutation: MutationOf<'unlink'>): void {
    const [, ino, directory, name] = mutation;
    const entry = findEntry(this.#head, this.#head.inode(directory).root, name);
    if (entry?.[2] !== ino) throw damaged(`directory ${directory} has no entry for inode ${ino}`);
    const inode = this.#touch(this.#head, ino);
    remove(this.#head, this.#resizeDirectory(directory, inode, -1).root, entry[0]);
    inode.links = inode.links.filter((link) => link[0] !== directory || link[1] !== name);
    (this.#unlinked ??= []).push(mutation);
  }

  #resizeDirectory(directory: Ino, child: InodeRecord, by: number): InodeRecord {
    const parent = this.#head.editInode(directory);
    parent.mtime = parent.ctime = this.time;
    parent.size += by;
    if (isDirectory(child)) parent.subdirectories += by;
    return parent;
  }

  /** The kernel never again uses a directory that it has seen removed, so if this one comes back it must look new. */
  #retire(ino: Ino, cause: Cause): void {
    const inode = cause !== 'carry' && this.#moveToLimbo(ino, this.#head);
    if (inode && cause === 'request' && isDirectory(inode)) inode.generation++;
    this.#head.copyInode(ino, undefined, this.session);
  }

  #adopt(ino: Ino, from: Epoch): void {
    const inode = this.#moveToLimbo(ino, new WritableTree(this.state, from));
    inode.links = [];
    if (!isDirectory(inode)) return;
    clear(this.#limbo, inode.root);
    inode.size = inode.subdirectories = 0;
  }

  #moveToLimbo(ino: Ino, source: WritableTree): InodeRecord {
    const generation = this.#limbo.find(ino)?.generation ?? 0;
    this.#limbo.copyInode(ino, source);
    const inode = this.#limbo.editInode(ino);
    inode.generation = generation;
    return inode;
  }

  #setXattr(ino: Ino, name: ByteString, value: Uint8Array | null): void {
    const inode = this.#touch(this.#home(ino), ino);
    const others = inode.xattrs.filter((xattr) => xattr[0] !== name);
    this.#assignXattrs(ino, inode, value ? [...others, [name, new Uint8Array(value)]] : others);
  }

  #assignXattrs(ino: Ino, inode: InodeRecord, xattrs: InodeRecord['xattrs']): void {
    inode.xattrs = xattrs;
    if (xattrs.length > 0 && ino >= this.state.bareFrom) this.state.bareFrom = successor(ino);
  }

  #write([, ino, offset, length, checksums]: MutationOf<'write'>): void {
    const home = this.#home(ino);
    const file = this.#modify(home, ino);
    const address = this.state.streams.append(ino, this.payloadPosition, length, checksums);
    if (offset < file.size) this.#uncover(home, ino, file, offset, offset + length);
    cover(home, file.root, offset, length, address);
    file.allocated += length;
    home.grow(length);
    file.size = Math.max(file.size, offset + length);
  }

  #putChunks([, ino, chunks]: MutationOf<'chunks'>): void {
    const file = this.#modify(this.#head, ino);
    for (const [offset, length, id] of chunks) {
      cover(this.#head, file.root, offset, length, this.state.streams.appendChunk(ino, id, length));
      file.allocated += length;
      this.#head.grow(length);
      file.size = Math.max(file.size, offset + length);
    }
  }

  #fill(ino: Ino, source: Ino): void {
    const { size } = this.#limbo.inode(source);
    this.#resize(ino, 0);
    const file = this.#modify(this.#head, ino);
    if (size > 0) cover(this.#head, file.root, 0, size, this.state.streams.appendFrom(ino, source));
    file.allocated = file.size = size;
    this.#head.grow(size);
  }

  #resize(ino: Ino, size: number): void {
    const home = this.#home(ino);
    const file = this.#modify(home, ino);
    if (size < file.size) this.#uncover(home, ino, file, size, Infinity);
    file.size = size;
  }

  #punch(ino: Ino, start: number, end: number): void {
    const home = this.#home(ino);
    this.#uncover(home, ino, this.#modify(home, ino), start, end);
  }

  #uncover(home: WritableTree, ino: Ino, file: InodeRecord, start: number, end: number): void {
    const bytes = punch(home, file.root, start, end);
    file.allocated -= bytes;
    home.grow(-bytes);
    if (bytes > 0) this.state.streams.review(ino, bytes);
  }

  #replace(home: WritableTree, ino: Ino, source: Tree | undefined): void {
    const old = home.find(ino);
    home.copyInode(ino, source);
    if (old && isFile(old)) this.state.streams.reviewFile(ino, old.allocated);
  }
}

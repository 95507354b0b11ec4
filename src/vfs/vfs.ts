import fs from 'node:fs';
import { CONTROL_NAME } from '../api/names.js';
import {
  type Ino,
  INO_LIMIT,
  type Inode,
  isDirectory,
  isSymlink,
  NO_EPOCH,
  ROOT,
  type View,
  xattrOf,
} from '../store/index.js';
import { type ByteString, toText } from '../system/bytes.js';
import { codeOf, type Errno, FsError, isOutOfSpace } from '../system/errors.js';
import * as attributes from './attributes.js';
import {
  checkpointName,
  CHECKPOINTS,
  CONTROL,
  ControlDirectory,
  DIRECTORY_TYPE,
  inoOf,
  isControl,
  isLive,
} from './control.js';
import * as data from './data.js';
import type { Live } from './live.js';
import * as names from './names.js';
import { hideTrashFromGit } from './trash.js';
import { type Caller, type Lister, type NewNode, type NodeId, type Stat, unlessWaiting } from './types.js';

export interface Usage {
  blockSize: number;
  blocks: number;
  freeBlocks: number;
  files: number;
  freeFiles: number;
}

const BLOCK_BYTES = 4096;
/** A fork's path can make a target longer than Linux takes. */
const MAX_TARGET_BYTES = 4095;
const CHECKPOINT_ERRNOS: Record<string, Errno> = { CHECKPOINT_EXISTS: 'EEXIST', INVALID_ARGUMENT: 'EINVAL' };

function writable(node: NodeId): Ino {
  if (!isLive(node)) throw new FsError('EROFS');
  return node;
}

/** POSIX behaviour over one branch and the control directory, by node id. Both drivers call this and nothing else. */
export class Vfs {
  readonly #control: ControlDirectory;

  constructor(
    readonly live: Live,
    private readonly checkpoint: (name: string, caller: Caller) => Promise<unknown>,
  ) {
    this.#control = new ControlDirectory(live);
  }

  stat(node: NodeId): Stat {
    if (isControl(node)) return this.#control.stat(node);
    const ino = inoOf(node);
    const inode = this.live.store.foresee(node as Ino) ?? this.#inodeOf(node);
    // A checkpoint's name can go, or be used again.
    const cacheable = node === ROOT || ino !== ROOT;
    if (!isDirectory(inode)) return { node, inode, nlink: inode.links.length, generation: 0, cacheable };
    unlessWaiting(this.live.arrivals?.directory(ino));
    const nlink = inode.links.length > 0 || ino === ROOT ? 2 + inode.subdirectories : 0;
    return {
      node,
      inode,
      nlink,
      generation: isLive(node) ? (this.live.limbo.find(ino)?.generation ?? 0) : 0,
      cacheable,
    };
  }

  lookup(directory: NodeId, name: ByteString): NodeId | undefined {
    names.checkLength(name);
    if (isControl(directory)) return this.#control.child(directory, name);
    if (directory === ROOT && name === CONTROL_NAME) return CONTROL;
    const view = this.#treeOf(directory);
    const inode = view.find(inoOf(directory));
    const ino = inode && view.child(inode, name);
    if (!ino || (!isLive(directory) && view.find(ino)?.dropped)) return undefined;
    return directory - inoOf(directory) + ino;
  }

  /** Whether the absence of a name from this directory may be cached. Once it is, no removal can be echoed there. */
  cachesAbsence(directory: NodeId): boolean {
    return !isControl(directory) && this.live.branch.former === NO_EPOCH && this.live.echoing === 0;
  }

  /** Lists from offset `after`, which is 0 or one that `lister` was given. */
  list(directory: NodeId, after: number, lister: Lister): void {
    if (after < 1 && !lister('.', directory, DIRECTORY_TYPE, 1)) return;
    if (after < 2 && !lister('..', this.#parentOf(directory), DIRECTORY_TYPE, 2)) return;
    if (isControl(directory)) return this.#control.list(directory, after, lister);
    const view = this.#treeOf(directory);
    const inode = view.find(inoOf(directory));
    const base = directory - inoOf(directory);
    const mayLack = base > 0 && this.live.store.exclusions.mayMatter;
    if (inode)
      view.list(
        inode,
        after,
        (name, ino, type, next) =>
          (mayLack && view.find(ino)?.dropped) || lister(name, base + ino, type, next),
      );
  }

  read(node: NodeId, offset: number, target: Buffer): number {
    const view = this.#viewOf(node);
    const adjusted = isLive(node) ? this.live.adjustments?.content(view, node) : undefined;
    return adjusted ? adjusted.subarray(offset).copy(target) : view.readAt(inoOf(node), offset, target);
  }

  readLink(node: NodeId): ByteString {
    const { inode } = this.stat(node);
    if (!isSymlink(inode)) throw new FsError('EINVAL');
    if (inode.target.length > MAX_TARGET_BYTES) throw new FsError('ENAMETOOLONG');
    return inode.target;
  }

  seek(node: NodeId, offset: number, wanted: 'data' | 'hole'): number {
    const [view, { inode }] = [this.#viewOf(node), this.stat(node)];
    if (!isLive(node) || !this.live.adjustments?.content(view, node))
      return data.seek(view, inode, offset, wanted);
    if (offset >= inode.size) throw new FsError('ENXIO');
    return wanted === 'data' ? offset : inode.size;
  }

  getXattr(node: NodeId, name: ByteString): Uint8Array | undefined {
    attributes.requireNamespace(name);
    return this.#isBare(node) ? undefined : xattrOf(this.stat(node).inode, name);
  }

  listXattrs(caller: Caller, node: NodeId): ByteString[] {
    if (this.#isBare(node)) return [];
    const all = this.stat(node).inode.xattrs.map(([name]) => name);
    return all.filter((name) => caller.uid === 0 || !name.startsWith('trusted.'));
  }

  usage(): Usage {
    const { space, freeInos } = this.live.store;
    return {
      blockSize: BLOCK_BYTES,
      blocks: Math.floor(space.total / BLOCK_BYTES),
      freeBlocks: Math.floor(space.available / BLOCK_BYTES),
      files: INO_LIMIT,
      freeFiles: freeInos,
    };
  }

  /** With no name this makes a temporary file. */
  create(caller: Caller, directory: NodeId, name: ByteString | undefined, node: NewNode): NodeId {
    return names.create(this.live, caller, writable(directory), name, node);
  }

  /** In `.epochfs/checkpoints` this takes a checkpoint, and so is not synchronous. */
  makeDirectory(
    caller: Caller,
    directory: NodeId,
    name: ByteString,
    mode: number,
    umask: number,
  ): NodeId | Promise<NodeId> {
    unlessWaiting(this.live.arrivals?.all());
    if (directory === CHECKPOINTS) return this.#takeCheckpoint({ ...caller }, name);
    return this.create(caller, directory, name, { mode: fs.constants.S_IFDIR | (mode & 0o1777), umask });
  }

  link(caller: Caller, node: NodeId, directory: NodeId, name: ByteString): void {
    if (isLive(directory) && !isLive(node)) throw new FsError('EXDEV');
    names.link(this.live, caller, writable(node), writable(directory), name);
  }

  /** Returns the inode that lost the name. */
  remove(caller: Caller, directory: NodeId, name: ByteString, asDirectory: boolean): Ino {
    return names.remove(this.live, caller, writable(directory), name, asDirectory);
  }

  /** Returns the inode that was replaced, if any. */
  rename(
    caller: Caller,
    from: NodeId,
    name: ByteString,
    to: NodeId,
    newName: ByteString,
    flags: number,
  ): Ino | undefined {
    if (from !== to) hideTrashFromGit(this.live, writable(to));
    return names.rename(this.live, caller, writable(from), name, writable(to), newName, flags);
  }

  setAttributes(caller: Caller, node: NodeId, change: attributes.AttributeChange): void {
    attributes.setAttributes(this.live, caller, writable(node), change);
  }

  setXattr(
    caller: Caller,
    node: NodeId,
    name: ByteString,
    value: Uint8Array,
    flags: number,
    dropSetGid = false,
  ): void {
    attributes.setXattr(this.live, caller, writable(node), name, value, flags, dropSetGid);
  }

  removeXattr(caller: Caller, node: NodeId, name: ByteString): void {
    attributes.removeXattr(this.live, caller, writable(node), name);
  }

  /** Returns the offset at which the data went. */
  write(caller: Caller, node: NodeId, offset: number, bytes: Buffer, flags: data.WriteFlags): number {
    return data.write(this.live, caller, writable(node), offset, bytes, flags);
  }

  /** It returns a promise if room must be made first. */
  allocate(
    { uid, gid, pid, request }: Caller,
    node: NodeId,
    offset: number,
    length: number,
    mode: number,
  ): Promise<void> | void {
    const allocate = (): void =>
      data.allocate(this.live, { uid, gid, pid, request }, writable(node), offset, length, mode);
    try {
      allocate();
    } catch (error) {
      const { relief } = this.live.store.space;
      if (!isOutOfSpace(error) || !relief) throw error;
      return relief.makeRoom(length).then(allocate);
    }
  }

  /** There is one journal, so syncing any file syncs them all. */
  sync(): Promise<void> {
    return this.live.store.sync();
  }

  /** The driver no longer needs this node, or may not. */
  forget(node: NodeId): void {
    if (isLive(node)) this.live.forget(node);
  }

  /** What a caller is told of a failure. Anything unexpected is logged, with the path, and is EIO. */
  errnoFor(error: unknown, node?: NodeId): Errno {
    if (error instanceof FsError) return error.code;
    if (isOutOfSpace(error)) return 'ENOSPC';
    const errno = CHECKPOINT_ERRNOS[codeOf(error) ?? ''];
    if (errno) return errno;
    this.live.store.log.error({ err: error, node, path: node && this.#describe(node) }, 'a request failed');
    return 'EIO';
  }

  /** The kernel asks for an xattr at each new file's first write, and `ls -l` for those of every file. */
  #isBare(node: NodeId): boolean {
    return isLive(node) && !this.live.arrivals && !this.live.store.mayHaveXattrs(node);
  }

  #inodeOf(node: NodeId): Inode {
    const [view, ino, { live }] = [this.#viewOf(node), inoOf(node), this];
    return isLive(node)
      ? live.shown(view, ino)
      : (live.adjustments?.link(view, view.inode(ino)) ?? view.inode(ino));
  }

  #describe(node: NodeId): string | undefined {
    try {
      return toText(this.#viewOf(node).pathOf(inoOf(node)));
    } catch {
      return undefined;
    }
  }

  async #takeCheckpoint(caller: Caller, name: ByteString): Promise<NodeId> {
    const text = checkpointName(name);
    if (text === undefined) throw new FsError('EINVAL');
    await this.checkpoint(text, caller);
    const node = this.lookup(CHECKPOINTS, name);
    if (!node) throw new FsError('ENOENT');
    return node;
  }

  /** Where a directory's entries are: one that has left the live tree has none. */
  #treeOf(node: NodeId): View {
    unlessWaiting(this.live.arrivals?.directory(inoOf(node)));
    return isLive(node) ? this.live.head : this.#control.viewOf(node);
  }

  #viewOf(node: NodeId): View {
    if (isLive(node)) return this.live.locate(node);
    const view = this.#control.viewOf(node);
    if (!view.find(inoOf(node))) throw new FsError('ESTALE');
    return view;
  }

  #parentOf(node: NodeId): NodeId {
    if (isControl(node)) return node === CONTROL ? ROOT : CONTROL;
    const parent = this.stat(node).inode.links[0]?.[0];
    if (parent !== undefined) return node - inoOf(node) + parent;
    return isLive(node) ? ROOT : CHECKPOINTS;
  }
}

import { RESERVED_NAMES } from '../../api/names.js';
import { sameXattrs } from '../../history/diff/diff.js';
import { exchangedWith } from '../../history/owners.js';
import type { Entry, Listing, RemoteThread, TreeId } from '../../remote/index.js';
import {
  type ChunkId,
  Edit,
  type Epoch,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  type Link,
  NO_SESSION,
  type Owner,
  type Reader,
  ROOT,
  sameTime,
  type SessionNumber,
  type Store,
  typeOf,
  type View,
} from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { breathe, inChunks } from '../../system/tasks.js';
import { isRuleFile } from './rule-files.js';

const [BATCH_MUTATIONS, CHUNKS_AT_ONCE, LISTINGS_AHEAD] = [2000, 2000, 8];

export interface Graft {
  store: Store;
  reader: Reader;
  thread: RemoteThread;
  /** Who is to own what the owner of the tree's root did. */
  owner: Owner;
  /** The state to start from, which may be `NO_EPOCH`, and its tree if that is known to equal it. */
  base: Epoch;
  baseTree: TreeId | undefined;
  /** From the new path to the one in the base. */
  moves: Map<ByteString, ByteString>;
  writers: Map<ByteString, SessionNumber[]>;
  /** The chunks of the rule files are added to this. */
  ruleChunks: Set<ChunkId>;
}

interface Directory {
  ino: Ino;
  path: ByteString;
  entry: Entry;
  old: Entry | undefined;
  listing?: Promise<Listing>;
}

function malformed(what: string): EpochfsError {
  return new EpochfsError(
    'REMOTE_DAMAGED',
    `a checkpoint on the remote ${what}`,
    'take it off with `epochfs remote prune --delete`',
  );
}

/**
 * Makes an epoch that equals a remote's tree, by editing a state that is here. Inodes stay what they were, so a diff or a
 * merge costs what changed. It goes from the top down and removes last, so the tree is valid after every entry.
 */
export class Grafter {
  readonly #base: View;
  /** The inodes of the base that have their place, those that a move is to place, and those that are elsewhere by now. */
  readonly #placed = new Set<Ino>([ROOT]);
  readonly #sources = new Map<ByteString, Ino>();
  readonly #moving: Set<Ino>;
  readonly #links = new Map<Ino, Link>();
  readonly #groups = new Map<string, [Ino, mode: number]>();
  readonly #surplus: [Ino, Link][] = [];
  readonly #lengths = new Map<ChunkId, number>();
  #edit = new Edit();
  #epoch: Epoch;

  constructor(private readonly graft: Graft) {
    this.#base = graft.reader.view((this.#epoch = graft.base));
    for (const [path, from] of graft.base ? graft.moves : []) {
      const ino = this.#base.resolve(from);
      if (ino !== undefined && this.#base.inode(ino).links.length === 1) this.#sources.set(path, ino);
    }
    this.#moving = new Set(this.#sources.values());
  }

  async run(tree: TreeId): Promise<Epoch> {
    const { thread } = this.graft;
    const root: Directory = {
      ino: ROOT,
      path: '',
      entry: (await thread.call('entryAt', tree, ''))!,
      old: await this.#oldAt(''),
    };
    const visited: Directory[] = [];
    for (const pending = [root]; pending.length > 0;) {
      for (const next of pending.slice(-LISTINGS_AHEAD).reverse())
        (next.listing ??= this.#list(next)).catch(() => {});
      const { listing, ...directory } = pending.pop()!;
      for (const below of (await this.#fill(directory, await listing!)).reverse()) pending.push(below);
      visited.push(directory);
    }
    await this.#removeSurplus();
    for (const { ino, path, entry } of visited) {
      const inode = this.#base.find(ino);
      const isTouched =
        !inode || !sameXattrs(inode, { ...inode, xattrs: entry.xattrs }) || inode.mode !== entry.mode;
      this.#setAttributes(ino, entry, inode);
      if (isTouched) this.#credit(ino, path);
      await this.#pace();
    }
    return this.#commit();
  }

  /** The remote may have let go of the earlier version. */
  #unlessGone<T>(read: Promise<T>, otherwise: () => Promise<T>): Promise<T> {
    return read.catch((error: EpochfsError) =>
      error.code === 'REMOTE_DAMAGED' ? otherwise() : Promise.reject(error),
    );
  }

  async #oldAt(path: ByteString): Promise<Entry | undefined> {
    const { thread, baseTree } = this.graft;
    return baseTree === undefined
      ? undefined
      : this.#unlessGone(thread.call('entryAt', baseTree, path), () => Promise.resolve(undefined));
  }

  #list({ entry, old }: Directory): Promise<Listing> {
    const { thread } = this.graft;
    const listing = thread.call('compare', entry, old);
    return old ? this.#unlessGone(listing, () => thread.call('compare', entry, undefined)) : listing;
  }

  /** Returns the directories in it that are still to be filled. */
  async #fill({ ino: directory, path }: Directory, { same, changed }: Listing): Promise<Directory[]> {
    const [inode, below] = [this.#base.find(directory), [] as Directory[]];
    const present = new Map((inode ? this.#base.entries(inode) : []).map(({ name, ino }) => [name, ino]));
    for (const name of same) present.delete(name);
    for (const [entry, before] of changed) {
      if (directory === ROOT && RESERVED_NAMES.includes(entry.name))
        throw malformed(`has ${entry.name}, a name that epochfs needs`);
      const [childPath, occupant] = [joinPath(path, entry.name), present.get(entry.name)];
      present.delete(entry.name);
      const [ino, how] = this.#place(
        entry,
        [directory, entry.name],
        childPath,
        occupant && !this.#links.has(occupant) ? occupant : undefined,
      );
      const old =
        how === 'moved' ? await this.#oldAt(this.#base.pathOf(ino)) : how === 'kept' ? before : undefined;
      if (isDirectory(entry)) below.push({ ino, path: childPath, entry, old });
      else if (how !== 'linked') this.#update(ino, entry, old, childPath);
      await this.#pace();
    }
    for (const [name, ino] of present) this.#surplus.push([ino, [directory, name]]);
    return below;
  }

  /** Gives the name to the inode that is to stand for an entry. */
  #place(
    entry: Entry,
    link: Link,
    path: ByteString,
    occupant: Ino | undefined,
  ): [Ino, 'kept' | 'moved' | 'linked' | 'new'] {
    const [source, [twin, mode] = []] = [this.#sources.get(path), this.#groups.get(entry.group)];
    if (twin && mode !== entry.mode) throw malformed('has a file whose names disagree');
    const reused = [source, occupant && !this.#moving.has(occupant) ? occupant : undefined].find(
      (ino) => ino && this.#canBe(ino, entry),
    );
    const ino = twin ?? reused ?? this.graft.store.reserveIno();
    if (reused === ino) this.#placed.add(ino);
    if (entry.group) this.#groups.set(entry.group, [ino, entry.mode]);
    if (occupant === ino) return [ino, twin ? 'linked' : 'kept'];
    if (occupant) this.#setAside(occupant, link);
    if (twin) this.#edit.link(ino, ...link);
    else if (reused) this.#move(ino, this.#links.get(ino) ?? this.#base.inode(ino).links[0]!, link);
    else this.#edit.create(ino, ...link, { ...entry, ...exchangedWith(this.graft.owner, entry) });
    this.#credit(ino, path);
    return [ino, twin ? 'linked' : reused ? 'moved' : 'new'];
  }

  #canBe(ino: Ino, entry: Entry): boolean {
    const inode = this.#base.inode(ino);
    return (
      !this.#placed.has(ino) &&
      !inode.dropped &&
      typeOf(inode) === typeOf(entry) &&
      inode.target === entry.target &&
      inode.rdev === entry.rdev
    );
  }

  /** No file can have a name with a slash. */
  #setAside(ino: Ino, link: Link): void {
    const aside: Link = [link[0], `/${this.#surplus.length}`];
    this.#move(ino, link, aside);
    this.#surplus.push([ino, aside]);
  }

  #move(ino: Ino, from: Link, to: Link): void {
    this.#edit.unlink(ino, ...from).link(ino, ...to);
    if (this.#base.inode(ino).links.length === 1) this.#links.set(ino, to);
  }

  #update(ino: Ino, entry: Entry, old: Entry | undefined, path: ByteString): void {
    const inode = this.#base.find(ino);
    const holds = inode && (!isFile(inode) || this.#hasContent(ino, inode, entry, old));
    if (isRuleFile(path, entry.size)) for (const [, , id] of entry.content) this.graft.ruleChunks.add(id);
    if (holds && this.#hasAttributes(inode, entry)) return;
    if (!holds && isFile(entry)) this.#setContent(ino, entry, inode !== undefined);
    this.#setAttributes(ino, entry, inode);
    if (inode) this.#credit(ino, path);
  }

  #hasContent(ino: Ino, { size }: Inode, entry: Entry, old: Entry | undefined): boolean {
    const content =
      old?.content ??
      this.#base.pieces(ino).map(({ offset, length, chunk, isWhole }) => [offset, length, isWhole && chunk]);
    return size === entry.size && String(content) === String(entry.content);
  }

  #hasAttributes(inode: Inode, entry: Entry): boolean {
    const { uid, gid } = exchangedWith(this.graft.owner, entry);
    const isSame = inode.mode === entry.mode && inode.uid === uid && inode.gid === gid;
    return (
      isSame && sameTime(inode.mtime, entry.mtime) && sameXattrs(inode, { ...inode, xattrs: entry.xattrs })
    );
  }

  #setContent(ino: Ino, { size, content }: Entry, isRewrite: boolean): void {
    for (const [, length, id] of content) {
      if ((this.#lengths.get(id) ?? this.graft.store.absent.lengthOf(id) ?? length) !== length)
        throw malformed('gives a chunk the wrong length');
      this.#lengths.set(id, length);
    }
    if (isRewrite) this.#edit.resize(ino, 0);
    for (const chunks of inChunks(content, CHUNKS_AT_ONCE)) this.#edit.putChunks(ino, chunks);
    const [offset = 0, length = 0] = content.at(-1) ?? [];
    if (offset + length < size) this.#edit.resize(ino, size);
  }

  #setAttributes(ino: Ino, entry: Entry, inode: Inode | undefined): void {
    const { mode, mtime, btime, xattrs } = entry;
    for (const [name] of inode?.xattrs ?? [])
      if (!xattrs.some(([kept]) => kept === name)) this.#edit.setXattr(ino, name, null);
    for (const [name, value] of xattrs) this.#edit.setXattr(ino, name, value);
    this.#edit.setAttributes(ino, {
      mode: mode & 0o7777,
      ...exchangedWith(this.graft.owner, entry),
      atime: mtime,
      mtime,
      btime,
    });
  }

  async #removeSurplus(): Promise<void> {
    const view = this.graft.reader.view(this.#surplus.length > 0 ? this.#commit() : this.#epoch);
    const names = this.#surplus.filter(
      ([ino, [directory, name]]) => view.child(view.inode(directory), name) === ino,
    );
    for (const [ino] of names) {
      const inode = view.inode(ino);
      for (const child of isDirectory(inode) ? view.entries(inode) : [])
        names.push([child.ino, [ino, child.name]]);
      await breathe();
    }
    for (const [ino, link] of names.reverse()) {
      this.#edit.unlink(ino, ...link);
      if (this.graft.writers.size > 0 && this.#base.find(ino)) this.#credit(ino, this.#base.pathOf(ino));
      await this.#pace();
    }
  }

  #credit(ino: Ino, path: ByteString): void {
    if (!this.graft.base) return;
    for (const writer of this.graft.writers.get(path) ?? [NO_SESSION]) this.#edit.addWriter(ino, writer);
  }

  #pace(): Promise<void> | undefined {
    if (this.#edit.length < BATCH_MUTATIONS) return breathe();
    this.#commit();
    return this.graft.store.drain() ?? breathe();
  }

  #commit(): Epoch {
    this.graft.reader.requester.check();
    this.#epoch = this.graft.reader.graft(this.#epoch, this.#edit);
    this.#edit = new Edit();
    this.#lengths.clear();
    return this.#epoch;
  }
}

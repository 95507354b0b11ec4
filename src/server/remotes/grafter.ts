import { sameXattrs } from '../../history/diff/diff.js';
import { exchangedWith } from '../../history/owners.js';
import type { Entry, Listing, RemoteThread, TreeId } from '../../remote/index.js';
import {
  type ChunkId,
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
import { type ByteString, directoryOf, joinPath } from '../../system/bytes.js';
import type { EpochfsError } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { Arrivals } from '../../vfs/types.js';
import { EntryEdits } from './entry-edits.js';
import { isRuleFile } from './rule-files.js';
import { walkDown } from './walk.js';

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
  /** Set if the base is an outline, or lies below one. A directory of it must have arrived before it is read or changed. */
  arrivals: Arrivals | undefined;
}

interface Directory {
  ino: Ino;
  path: ByteString;
  entry: Entry;
  old: Entry | undefined;
  listing?: Promise<Listing>;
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
  readonly #moving = new Set<Ino>();
  readonly #links = new Map<Ino, Link>();
  readonly #surplus: [Ino, Link][] = [];
  /** The paths of the base that have been waited for, with all directories above them. */
  readonly #reached = new Set<ByteString>();
  readonly #edits: EntryEdits;
  #epoch: Epoch;

  constructor(private readonly graft: Graft) {
    this.#base = graft.reader.view((this.#epoch = graft.base));
    this.#edits = new EntryEdits(graft.store, graft.owner);
  }

  async run(tree: TreeId): Promise<Epoch> {
    const { thread } = this.graft;
    await this.#findSources();
    const root: Directory = {
      ino: ROOT,
      path: '',
      entry: (await thread.call('entryAt', tree, ''))!,
      old: await this.#oldAt(''),
    };
    const visited: Directory[] = [];
    await walkDown(
      root,
      (directory) => (directory.listing ??= this.#list(directory)),
      async ({ listing, ...directory }) => {
        visited.push(directory);
        return this.#fill(directory, await listing!);
      },
    );
    await this.#removeSurplus();
    for (const { ino, path, entry } of visited) {
      const inode = this.#base.find(ino);
      const isTouched =
        !inode || !sameXattrs(inode, { ...inode, xattrs: entry.xattrs }) || inode.mode !== entry.mode;
      this.#edits.setAttributes(ino, entry, inode);
      if (isTouched) this.#credit(ino, path);
      await this.#pace();
    }
    return this.#commit();
  }

  async #findSources(): Promise<void> {
    for (const [path, from] of this.graft.base ? this.graft.moves : []) {
      if (this.graft.arrivals) await this.#arrivedAlong(from);
      const ino = this.#base.resolve(from);
      if (ino === undefined || this.#base.inode(ino).links.length !== 1) continue;
      this.#sources.set(path, ino);
      this.#moving.add(ino);
    }
  }

  async #arrivedAlong(path: ByteString): Promise<void> {
    const way: ByteString[] = [];
    for (let at = path; !this.#reached.has(at); at = directoryOf(at)) {
      this.#reached.add(at);
      way.push(at);
    }
    for (const at of way.reverse()) await this.#arrived(this.#base.resolve(at));
  }

  #arrived(ino: Ino | undefined): Promise<void> | undefined {
    const inode = ino && this.graft.arrivals && this.#base.find(ino);
    return inode && isDirectory(inode) ? this.graft.arrivals!.directory(ino) : undefined;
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
    await this.#arrived(directory);
    const [inode, below] = [this.#base.find(directory), [] as Directory[]];
    const present = new Map((inode ? this.#base.entries(inode) : []).map(({ name, ino }) => [name, ino]));
    for (const name of same) present.delete(name);
    for (const [entry, before] of changed) {
      this.#edits.checkName([directory, entry.name]);
      const [childPath, occupant] = [joinPath(path, entry.name), present.get(entry.name)];
      present.delete(entry.name);
      await this.#arrived(occupant);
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
    const [source, twin] = [this.#sources.get(path), this.#edits.twinOf(entry)];
    const reused = [source, occupant && !this.#moving.has(occupant) ? occupant : undefined].find(
      (ino) => ino && this.#canBe(ino, entry),
    );
    const ino = twin ?? reused ?? this.graft.store.reserveIno();
    if (reused === ino) this.#placed.add(ino);
    this.#edits.note(ino, entry);
    if (occupant === ino) return [ino, twin ? 'linked' : 'kept'];
    if (occupant) this.#setAside(occupant, link);
    if (twin) this.#edits.edit.link(ino, ...link);
    else if (reused) this.#move(ino, this.#links.get(ino) ?? this.#base.inode(ino).links[0]!, link);
    else this.#edits.create(ino, link, entry);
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
    this.#edits.edit.unlink(ino, ...from).link(ino, ...to);
    if (this.#base.inode(ino).links.length === 1) this.#links.set(ino, to);
  }

  #update(ino: Ino, entry: Entry, old: Entry | undefined, path: ByteString): void {
    const inode = this.#base.find(ino);
    const holds = inode && (!isFile(inode) || this.#hasContent(ino, inode, entry, old));
    if (isRuleFile(path, entry.size)) for (const [, , id] of entry.content) this.graft.ruleChunks.add(id);
    if (holds && this.#hasAttributes(inode, entry)) return;
    if (!holds && isFile(entry)) this.#edits.setContent(ino, entry, inode !== undefined);
    this.#edits.setAttributes(ino, entry, inode);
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

  async #removeSurplus(): Promise<void> {
    const view = this.graft.reader.view(this.#surplus.length > 0 ? this.#commit() : this.#epoch);
    const names = this.#surplus.filter(
      ([ino, [directory, name]]) => view.child(view.inode(directory), name) === ino,
    );
    for (const [ino] of names) {
      await this.#arrived(ino);
      const inode = view.inode(ino);
      for (const child of isDirectory(inode) ? view.entries(inode) : [])
        names.push([child.ino, [ino, child.name]]);
      await breathe();
    }
    for (const [ino, link] of names.reverse()) {
      this.#edits.edit.unlink(ino, ...link);
      if (this.graft.writers.size > 0 && this.#base.find(ino)) this.#credit(ino, this.#base.pathOf(ino));
      await this.#pace();
    }
  }

  #credit(ino: Ino, path: ByteString): void {
    if (!this.graft.base) return;
    for (const writer of this.graft.writers.get(path) ?? [NO_SESSION])
      this.#edits.edit.addWriter(ino, writer);
  }

  #pace(): Promise<void> | undefined {
    if (!this.#edits.isFull) return breathe();
    this.#commit();
    return this.graft.store.drain() ?? breathe();
  }

  #commit(): Epoch {
    this.graft.reader.requester.check();
    this.#epoch = this.graft.reader.graft(this.#epoch, this.#edits.take());
    return this.#epoch;
  }
}

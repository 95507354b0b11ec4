import { constants } from 'node:fs';
import {
  blankInode,
  Edit,
  type Ino,
  type Inode,
  isDirectory,
  isSymlink,
  type Link,
  linksMissingFrom,
  ROOT,
  type Time,
  type View,
  xattrOf,
} from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import type { Located } from '../diff/content.js';
import { sameAttributes, sameXattrs } from '../diff/diff.js';
import type { Write } from '../vcs/refs/store.js';

/** The names of the live tree as they will be after the edit so far. */
export class PlannedTree {
  readonly edit = new Edit();
  /** Bytes that no epoch has. Each must be in limbo, under this number, when the edit is applied. */
  readonly staged = new Map<Ino, Buffer>();
  readonly #entries = new Map<Ino, Map<ByteString, Ino | undefined>>();
  readonly #links = new Map<Ino, readonly Link[]>();
  /** The paths of directories, and null for one that is cut off from the root. They hold until a directory moves. */
  readonly #paths = new Map<Ino, ByteString | null>();
  readonly #growth = new Map<Ino, number>();
  /** The inodes that the edit makes or rewrites, each with the version whose attributes it then has. */
  readonly #written = new Map<Ino, Inode>();
  /** The attributes that have been set since. */
  readonly #attributes = new Map<Ino, Inode>();

  constructor(
    private readonly live: View,
    readonly newIno: () => Ino,
  ) {}

  exists(ino: Ino): boolean {
    return this.#written.has(ino) || this.live.find(ino) !== undefined;
  }

  isDirectory(ino: Ino): boolean {
    return isDirectory(this.#inode(ino));
  }

  child([directory, name]: Link): Ino | undefined {
    const changed = this.#entries.get(directory);
    if (changed?.has(name)) return changed.get(name);
    const inode = this.live.find(directory);
    return inode && this.live.child(inode, name);
  }

  names(directory: Ino): ByteString[] {
    const inode = this.live.find(directory);
    const all = [
      ...(inode ? this.live.entries(inode) : []).map(({ name }) => name),
      ...(this.#entries.get(directory)?.keys() ?? []),
    ];
    return [...new Set(all)].filter((name) => this.child([directory, name]) !== undefined);
  }

  links(ino: Ino): readonly Link[] {
    return this.#links.get(ino) ?? this.live.find(ino)?.links ?? [];
  }

  isEmpty(directory: Ino): boolean {
    return (this.live.find(directory)?.size ?? 0) + (this.#growth.get(directory) ?? 0) === 0;
  }

  isInside(directory: Ino, outer: Ino): boolean {
    if (outer === ROOT) return this.#pathOfDirectory(directory) !== null;
    let at: Ino | undefined = directory;
    while (at !== undefined && at !== outer) at = this.links(at)[0]?.[0];
    return at === outer;
  }

  pathOf(link: Link): ByteString {
    return joinPath(this.#pathOfDirectory(link[0]) ?? '', link[1]);
  }

  isRewritten(ino: Ino): boolean {
    return this.#written.has(ino);
  }

  hasAttributesOf(ino: Ino, other: Inode): boolean {
    return sameAttributes(this.#attributes.get(ino) ?? this.#inode(ino), other);
  }

  /** Makes the inode if need be. A directory starts empty. */
  setContent(ino: Ino, { view, ino: source, data }: Located): void {
    const isRestored = !data || !this.exists(ino);
    this.#written.set(ino, isRestored ? view.inode(source) : this.#inode(ino));
    if (isRestored) this.#attributes.delete(ino);
    if (isRestored) this.edit.restore(ino, view.epoch, source);
    if (data) this.#fill(ino, data);
  }

  setAttributes(ino: Ino, wanted: Inode, mtime: Time | 'keep'): void {
    const [present, { mode, uid, gid }] = [this.#attributes.get(ino) ?? this.#inode(ino), wanted];
    this.#attributes.set(ino, wanted);
    const names = new Set([...present.xattrs, ...wanted.xattrs].map(([name]) => name));
    for (const name of sameXattrs(present, wanted) ? [] : names)
      this.edit.setXattr(ino, name, xattrOf(wanted, name) ?? null);
    this.edit.setAttributes(ino, {
      mode: mode & 0o7777,
      uid,
      gid,
      mtime: mtime === 'keep' ? undefined : mtime,
    });
  }

  /**
   * Replaces or removes the file at a path of the live tree, wherever the plan takes its directory. What it makes has
   * the owner and the permissions of that directory.
   */
  writeFile({ path, data, mode }: Write): void {
    let directory = ROOT;
    const names = path.split('/');
    const name = names.pop()!;
    for (const [at, part] of names.entries()) {
      const known = this.live.resolve(names.slice(0, at + 1).join('/'));
      const child = known !== undefined && this.isInside(known, ROOT) ? known : this.child([directory, part]);
      if (child === undefined && !data) return;
      directory = child ?? this.#create([directory, part], constants.S_IFDIR, 0o7777);
    }
    if (this.child([directory, name]) !== undefined) this.removeTree([directory, name]);
    if (!data) return;
    if (mode !== undefined && isSymlink({ mode }))
      this.#create([directory, name], mode, 0, data.toString('latin1'));
    else this.#fill(this.#create([directory, name], mode ?? constants.S_IFREG, mode ? 0 : 0o666), data);
  }

  removeTree(top: Link): void {
    const links = [top];
    for (const link of links) {
      const ino = this.child(link)!;
      for (const name of this.isDirectory(ino) ? this.names(ino) : []) links.push([ino, name]);
    }
    for (const link of links.reverse()) this.unlink(this.child(link)!, link);
  }

  link(ino: Ino, link: Link): void {
    if (this.#paths.has(ino)) this.#paths.clear();
    this.#set(link, ino, 1);
    this.#links.set(ino, [...this.links(ino), link]);
    this.edit.link(ino, ...link);
  }

  unlink(ino: Ino, link: Link): void {
    if (this.#paths.has(ino)) this.#paths.clear();
    this.#set(link, undefined, -1);
    this.#links.set(ino, linksMissingFrom([link], this.links(ino)));
    this.edit.unlink(ino, ...link);
  }

  #pathOfDirectory(directory: Ino): ByteString | null {
    const unknown: [Ino, ByteString][] = [];
    let at = directory;
    for (let link; !this.#paths.has(at) && (link = this.links(at)[0]); at = link[0])
      unknown.push([at, link[1]]);
    if (!this.#paths.has(at)) this.#paths.set(at, at === ROOT ? '' : null);
    let path = this.#paths.get(at) ?? null;
    for (const [ino, name] of unknown.reverse())
      this.#paths.set(ino, (path = path === null ? null : joinPath(path, name)));
    return path;
  }

  #inode(ino: Ino): Inode {
    return this.#written.get(ino) ?? this.live.inode(ino);
  }

  /** It gets those of its directory's permissions that `inherited` has. */
  #create(link: Link, own: number, inherited: number, target = ''): Ino {
    const [ino, { mode, uid, gid }] = [this.newIno(), this.#attributes.get(link[0]) ?? this.#inode(link[0])];
    const inode = { ...blankInode(own | (mode & inherited), uid, gid, [0, 0]), target };
    this.#written.set(ino, inode);
    this.#set(link, ino, 1);
    this.#links.set(ino, [link]);
    this.edit.create(ino, ...link, inode);
    return ino;
  }

  #fill(ino: Ino, data: Buffer): void {
    const source = this.newIno();
    this.staged.set(source, data);
    this.edit.fill(ino, source);
  }

  #set([directory, name]: Link, ino: Ino | undefined, growth: number): void {
    this.#entries.set(
      directory,
      (this.#entries.get(directory) ?? new Map<ByteString, Ino | undefined>()).set(name, ino),
    );
    this.#growth.set(directory, (this.#growth.get(directory) ?? 0) + growth);
  }
}

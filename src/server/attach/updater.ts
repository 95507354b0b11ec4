import fs from 'node:fs';
import { MAX_NAME_BYTES } from '../../api/names.js';
import type { Bypass } from '../../api/results/index.js';
import { type Ino, type Inode, isDirectory, ROOT, type Store, type View } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { HostDirectory } from './host.js';
import { applyAttributes } from './host-files.js';
import { type HostFile, Mirrors } from './mirrors.js';
import { placeNode } from './place.js';

const OWNER_ALL = 0o700;

/** A name like `name` for which `isTaken` is false. */
export function bypassName(name: ByteString, isTaken: (name: ByteString) => boolean): ByteString {
  for (let n = 1; ; n++) {
    const suffix = n === 1 ? '.bypassed' : `.bypassed-${n}`;
    const candidate = name.slice(0, MAX_NAME_BYTES - suffix.length) + suffix;
    if (!isTaken(candidate)) return candidate;
  }
}

/**
 * Brings the set-aside originals up to date with an epoch. A file is replaced by a rename, never written
 * in place, and is removed only if the store has taken in its content. It can be stopped and run again.
 */
export class Updater {
  updated = 0;
  readonly bypassed: Bypass[] = [];
  readonly warnings: string[] = [];
  readonly #mirrors: Mirrors;

  /** `staging` is an empty directory on the same filesystem. It is left holding links to files with several names. */
  constructor(
    private readonly store: Store,
    private readonly view: View,
    private readonly staging: HostDirectory,
  ) {
    this.#mirrors = new Mirrors(store);
  }

  /** The top directory's own attributes are left to the caller. */
  async run(top: HostDirectory): Promise<this> {
    await this.#directory(top, this.view.inode(ROOT));
    return this;
  }

  /** With no `inode`, the directory is to be emptied. */
  async #directory(directory: HostDirectory, inode: Inode | undefined): Promise<void> {
    const wanted = new Map((inode ? this.view.entries(inode) : []).map(({ name, ino }) => [name, ino]));
    const names = new Set([...directory.names().filter((name) => !wanted.has(name)), ...wanted.keys()]);
    for (const name of names) {
      try {
        await this.#entry(directory, name, wanted);
      } catch (error) {
        throw directory.explain(error, 'write', name);
      }
      await (this.store.drain() ?? breathe());
    }
  }

  async #entry(directory: HostDirectory, name: ByteString, wanted: Map<ByteString, Ino>): Promise<void> {
    const ino = wanted.get(name);
    const inode = ino === undefined ? undefined : this.view.inode(ino);
    const stat = directory.stat(name);
    if (stat) this.#mirrors.noteLinks(stat);
    const file = stat && { directory, name, stat };
    if (file && ino !== undefined && !isDirectory(file.stat) && this.#keep(file, ino)) return;
    const reusable = stat && inode && isDirectory(stat) && isDirectory(inode);
    if (file && !reusable && !(await this.#clear(file, ino))) {
      const keptAs = inode
        ? bypassName(name, (other) => wanted.has(other) || directory.stat(other) !== undefined)
        : name;
      if (inode) fs.renameSync(directory.path(name), directory.path(keptAs));
      if (inode || !isDirectory(file.stat) || !this.#reportedBelow(directory.nameOf(name))) {
        this.bypassed.push({
          path: toText(directory.nameOf(name)),
          keptAs: toText(directory.nameOf(keptAs)),
        });
      }
    }
    if (ino === undefined || !inode) return;
    if (isDirectory(inode)) return this.#subdirectory(directory, name, ino);
    await this.#place(directory, name, ino);
  }

  #reportedBelow(path: ByteString): boolean {
    return this.bypassed.at(-1)?.path.startsWith(`${toText(path)}/`) ?? false;
  }

  /** Whether the file is already what it should be. */
  #keep({ directory, name, stat }: HostFile, ino: Ino): boolean {
    const staged = this.view.inode(ino).links.length > 1 ? this.staging.stat(String(ino)) : undefined;
    if (staged) return staged.identity === stat.identity;
    if (!this.#mirrors.isCurrent(stat, this.view, ino)) return false;
    // The kernel may forbid a link to another user's file.
    if (this.view.inode(ino).links.length > 1)
      tolerating(['EPERM'], () => fs.linkSync(directory.path(name), this.staging.path(String(ino))));
    return true;
  }

  /** Makes way for `ino`, or for nothing. Returns false if something is left that the store has not taken in. */
  async #clear(file: HostFile, ino: Ino | undefined): Promise<boolean> {
    const { directory, name, stat } = file;
    if (isDirectory(stat)) {
      this.#unlock(file);
      const left = await directory.enter(name, (below) =>
        this.#directory(below, undefined).then(() => below.names().length),
      );
      if (left > 0 || !this.#mirrors.get(stat)) return false;
      fs.rmdirSync(directory.path(name));
    } else {
      if (
        !this.#mirrors.isKnown(file) &&
        !(ino !== undefined && this.#mirrors.sameContent(file, this.view, ino))
      )
        return false;
      // A file that is to be replaced stays until its successor is whole.
      if (ino !== undefined && !isDirectory(this.view.inode(ino))) return true;
      fs.unlinkSync(directory.path(name));
    }
    if (isDirectory(stat) || stat.nlink === 1) this.#mirrors.forget(stat);
    this.updated++;
    return true;
  }

  async #subdirectory(directory: HostDirectory, name: ByteString, ino: Ino): Promise<void> {
    const stat = directory.stat(name);
    if (stat) this.#unlock({ directory, name, stat });
    else fs.mkdirSync(directory.path(name), OWNER_ALL);
    if (!stat) this.updated++;
    const inode = this.view.inode(ino);
    this.#mirrors.record(directory.stat(name)!, this.view, ino);
    await directory.enter(name, (below) => this.#directory(below, inode));
    // From outside, since its mode may shut us out.
    this.#warn(directory.nameOf(name), applyAttributes(directory.path(name), inode, directory.stat(name)));
  }

  async #place(directory: HostDirectory, name: ByteString, ino: Ino): Promise<void> {
    const replaced = directory.stat(name);
    const refused = await placeNode(directory.path(name), this.view, ino, this.staging);
    this.#warn(directory.nameOf(name), refused ?? ['this kind of file']);
    if (!refused) return fs.rmSync(directory.path(name), { force: true });
    if (replaced?.nlink === 1) this.#mirrors.forget(replaced);
    this.#mirrors.record(directory.stat(name)!, this.view, ino);
    this.updated++;
  }

  #unlock({ directory, name, stat }: HostFile): void {
    if ((stat.mode & OWNER_ALL) !== OWNER_ALL) fs.chmodSync(directory.path(name), stat.mode | OWNER_ALL);
  }

  #warn(path: ByteString, refused: string[]): void {
    if (refused.length > 0)
      this.warnings.push(`${toText(path)}: the plain directory cannot hold ${refused.join(', ')}`);
  }
}

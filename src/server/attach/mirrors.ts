import fs from 'node:fs';
import {
  type Branch,
  type Ino,
  isDirectory,
  isFile,
  isSymlink,
  type Mirror,
  sameTime,
  type Store,
  type Time,
  typeOf,
  type View,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { codeOf, tolerating } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { HostDirectory } from './host.js';
import type { HostStat } from './host-stat.js';
import { blockBuffer, type Pace, READ_FLAGS, readBlocks } from './host-files.js';

/** A file of the plain directory. */
export interface HostFile {
  directory: HostDirectory;
  name: ByteString;
  stat: HostStat;
}

/** In place of the ctime of a file that we are about to rename, link or unlink, since a crash may come before we see the new one. */
const UNSETTLED: Time = [0, 0];
/** Where a file has no mirror, this many of the latest versions are searched for it, and the first. */
const VERSIONS_SEARCHED = 64;

/** A directory's mtime says nothing of which one it is, so its mirror has its birth time there. */
function stampOf(stat: HostStat): Time {
  return isDirectory(stat) ? stat.btime : stat.mtime;
}

/**
 * Remembers which file of the plain directory has the content of which version of which inode. That is
 * how a mount imports only what changed, and how an update tells an outdated original, which the store
 * has taken in, from a write that bypassed the mount, which it has not.
 */
export class Mirrors {
  readonly #theirs = blockBuffer();
  readonly #ours = blockBuffer();

  /** With `isStrict`, the store may have lost what a mirror says that it took in. */
  constructor(
    private readonly store: Store,
    private readonly pace: Pace = breathe,
    private readonly isStrict = false,
  ) {}

  get(stat: HostStat): Mirror | undefined {
    return this.store.mirrors.get(stat.id);
  }

  record(stat: HostStat, view: View, ino: Ino): void {
    this.store.mirrors.set(stat.id, {
      ino,
      ctime: view.inode(ino).ctime,
      hostCtime: stat.ctime,
      hostMtime: stampOf(stat),
      hostSize: stat.size,
    });
  }

  /** For a file that has yet to be renamed into place. */
  recordDraft(stat: HostStat, view: View, ino: Ino): void {
    this.record({ ...stat, ctime: UNSETTLED }, view, ino);
  }

  forget({ id }: Pick<HostStat, 'id'>): void {
    this.store.mirrors.delete(id);
  }

  /** Our own rename or link has changed the file's ctime, and on overlayfs perhaps its number. */
  followRename(before: HostStat, after: HostStat | undefined): void {
    const mirror = isDirectory(before) ? this.get(before) : this.#untouched(before);
    if (mirror && after) this.store.mirrors.set(after.id, { ...mirror, hostCtime: after.ctime });
  }

  /** Call it before one name of a file is removed, which changes the ctime of the others. */
  expectUnlink(stat: HostStat): void {
    const mirror = stat.nlink > 1 ? this.#untouched(stat) : undefined;
    if (mirror) this.store.mirrors.set(stat.id, { ...mirror, hostCtime: UNSETTLED });
  }

  /** Whether neither the file nor the inode has changed since they were the same. */
  isCurrent(stat: HostStat, view: View, ino: Ino): boolean {
    const mirror = this.#untouched(stat);
    return mirror?.ino === ino && sameTime(mirror.ctime, view.inode(ino).ctime);
  }

  /** The inode that a directory stands for, wherever that is now. */
  directoryOf(stat: HostStat): Ino | undefined {
    const mirror = this.get(stat);
    return mirror && sameTime(mirror.hostMtime, stampOf(stat)) ? mirror.ino : undefined;
  }

  /** The inodes that a subdirectory may have stood for, given those of its parent. */
  ancestryOf({ name, stat }: HostFile, parents: Ino[]): Ino[] {
    const ino = this.get(stat)?.ino;
    return ino === undefined ? this.#everAt(parents, name) : [ino];
  }

  /** Whether the store has taken in what this file holds. `parents` are the inodes that its directory may have stood for. */
  async isKnown(file: HostFile, parents: Ino[]): Promise<boolean> {
    return (await this.#matchesMirror(file)) || this.#isInHistory(file, parents);
  }

  /** It is false if either side cannot be read, or the file changes meanwhile. */
  async sameContent(file: HostFile, view: View, ino: Ino): Promise<boolean> {
    const { directory, name, stat } = file;
    const same = await this.#sameContent(file, view, ino).catch((error: unknown) => {
      if (['STORE_DAMAGED', 'EACCES'].includes(codeOf(error) ?? '')) return false;
      throw error;
    });
    return same && sameTime(directory.stat(name)?.ctime ?? UNSETTLED, stat.ctime);
  }

  /** Drops the records of files that were removed while the directory was plain. */
  async prune(branch: Branch): Promise<void> {
    const { store } = this;
    for await (const batch of store.mirrors.all()) {
      const head = store.view(branch.head);
      for (const [id, { ino }] of batch) if (!head.find(ino)) store.mirrors.delete(id);
    }
  }

  /** The mirror, unless the file has plainly been written since. */
  #unwritten(stat: HostStat): Mirror | undefined {
    const mirror = this.get(stat);
    return mirror && sameTime(mirror.hostMtime, stampOf(stat)) && mirror.hostSize === stat.size
      ? mirror
      : undefined;
  }

  #untouched(stat: HostStat): Mirror | undefined {
    const mirror = this.#unwritten(stat);
    return mirror && sameTime(mirror.hostCtime, stat.ctime) ? mirror : undefined;
  }

  async #matchesMirror(file: HostFile): Promise<boolean> {
    const mirror = this.#unwritten(file.stat);
    if (!mirror) return false;
    const { ino, ctime, hostCtime } = mirror;
    if (sameTime(hostCtime, file.stat.ctime) && !this.isStrict) return true;
    // A new hard link elsewhere changes the ctime alone, but so can a rename, or a write that restores the mtime.
    const isOurs = sameTime(hostCtime, UNSETTLED);
    const version = this.store
      .versionsOf(ino)
      .find((view) => sameTime(view.find(ino)?.ctime ?? [0, -1], ctime));
    if (!version) return !this.isStrict && (isOurs || file.stat.nlink > 1);
    const hasName = isOurs || version.inode(ino).links.some(([, name]) => name === file.name);
    return hasName && this.sameContent(file, version, ino);
  }

  /** Whether its name once had this content and this mtime. Some filesystems keep only the seconds. */
  async #isInHistory(file: HostFile, parents: Ino[]): Promise<boolean> {
    for (const ino of this.#everAt(parents, file.name)) {
      for (const view of this.#versionsOf(ino)) {
        const isCandidate = view.find(ino)?.mtime[0] === file.stat.mtime[0];
        if (isCandidate && (await this.sameContent(file, view, ino))) return true;
      }
    }
    return false;
  }

  /** The inodes that have had this name in any of these directories. */
  #everAt(directories: Ino[], name: ByteString): Ino[] {
    const childIn = (view: View, ino: Ino): Ino | undefined =>
      tolerating(['STORE_DAMAGED'], () => view.child(view.inode(ino), name));
    const found = directories.flatMap((ino) =>
      this.#versionsOf(ino).flatMap((view) => childIn(view, ino) ?? []),
    );
    return [...new Set(found)];
  }

  #versionsOf(ino: Ino): View[] {
    const all = this.store.versionsOf(ino);
    return all.filter((_, at) => at === 0 || at >= all.length - VERSIONS_SEARCHED);
  }

  async #sameContent({ directory, name, stat }: HostFile, view: View, ino: Ino): Promise<boolean> {
    const inode = view.inode(ino);
    if (typeOf(stat) !== typeOf(inode)) return false;
    if (isSymlink(inode)) return fs.readlinkSync(directory.path(name), 'latin1') === inode.target;
    if (!isFile(inode)) return stat.rdev === inode.rdev;
    if (stat.size !== inode.size) return false;
    const fd = directory.open(name, READ_FLAGS);
    return this.#sameBytes(fd, stat, view, ino).finally(() => fs.closeSync(fd));
  }

  /** Each side's data is compared with the other side, since either may have it where the other has a hole. */
  async #sameBytes(fd: number, stat: HostStat, view: View, ino: Ino): Promise<boolean> {
    let covered = 0;
    for (const [offset, data] of readBlocks(fd, stat, this.#theirs)) {
      covered += view.readAt(ino, offset, this.#ours.subarray(0, data.length));
      if (!data.equals(this.#ours.subarray(0, data.length))) return false;
      await this.pace();
    }
    if (covered === stat.size) return true;
    for (const [offset, data] of view.blocks(ino)) {
      if (!data.equals(this.#theirs.subarray(0, fs.readSync(fd, this.#theirs, 0, data.length, offset))))
        return false;
      await this.pace();
    }
    return true;
  }
}

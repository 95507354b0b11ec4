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
  typeOf,
  type View,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { withFile } from '../../system/durable.js';
import { tolerating } from '../../system/errors.js';
import type { HostDirectory, HostStat } from './host.js';
import { blockBuffer, READ_FLAGS, readBlocks } from './host-files.js';

/** A file of the plain directory. */
export interface HostFile {
  directory: HostDirectory;
  name: ByteString;
  stat: HostStat;
}

/**
 * Remembers which file of the plain directory has the content of which version of which inode. That is
 * how a mount imports only what changed, and how an unmount tells an outdated original, which the store
 * has taken in, from a write that bypassed the mount, which it has not.
 */
export class Mirrors {
  readonly #theirs = blockBuffer();
  readonly #ours = blockBuffer();
  /** Files with several names that were untouched when the first of those was met. */
  readonly #neverRenamed = new Set<string>();

  constructor(private readonly store: Store) {}

  get(stat: HostStat): Mirror | undefined {
    return this.store.mirrors.get(stat.id);
  }

  record(stat: HostStat, view: View, ino: Ino): void {
    this.store.mirrors.set(stat.id, {
      ino,
      ctime: view.inode(ino).ctime,
      hostCtime: stat.ctime,
      hostMtime: stat.mtime,
      hostSize: stat.size,
    });
  }

  forget(stat: HostStat): void {
    this.store.mirrors.delete(stat.id);
  }

  /** Our own rename or link has changed the file's ctime, and on overlayfs perhaps its number. */
  followRename(before: HostStat, after: HostStat | undefined): void {
    const mirror = isDirectory(before) ? this.get(before) : this.#untouched(before);
    if (mirror && after) this.store.mirrors.set(after.id, { ...mirror, hostCtime: after.ctime });
  }

  /** Call it before one name of a file is linked or removed, which changes the ctime of all. */
  noteLinks(stat: HostStat): void {
    if (stat.nlink > 1 && !isDirectory(stat) && this.#untouched(stat)) this.#neverRenamed.add(stat.id);
  }

  /** Whether neither the file nor the inode has changed since they were the same. */
  isCurrent(stat: HostStat, view: View, ino: Ino): boolean {
    const mirror = this.#untouched(stat);
    return mirror?.ino === ino && sameTime(mirror.ctime, view.inode(ino).ctime);
  }

  /** Whether the store has taken in what this file holds. */
  isKnown(file: HostFile): boolean {
    const { stat } = file;
    const mirror = this.get(stat);
    if (!mirror || !sameTime(mirror.hostMtime, stat.mtime) || mirror.hostSize !== stat.size) return false;
    if (sameTime(mirror.hostCtime, stat.ctime)) return true;
    // A new hard link elsewhere changes the ctime alone, but so can a rename, or a write that restores the mtime.
    const { ino, ctime } = mirror;
    const version = this.store
      .versionsOf(ino)
      .find((view) => sameTime(view.find(ino)?.ctime ?? [0, -1], ctime));
    if (!version) return true;
    // The version's names cannot tell alone, since a purge takes names out of it.
    const wasRenamed =
      !this.#neverRenamed.has(stat.id) && !version.inode(ino).links.some(([, name]) => name === file.name);
    return !wasRenamed && this.sameContent(file, version, ino);
  }

  sameContent({ directory, name, stat }: HostFile, view: View, ino: Ino): boolean {
    const inode = view.inode(ino);
    if (typeOf(stat) !== typeOf(inode)) return false;
    if (isSymlink(inode)) return fs.readlinkSync(directory.path(name), 'latin1') === inode.target;
    if (!isFile(inode)) return stat.rdev === inode.rdev;
    const compare = (fd: number): boolean => this.#sameBytes(fd, stat, view, ino);
    return (
      stat.size === inode.size &&
      tolerating(['STORE_DAMAGED'], () => withFile(directory.path(name), READ_FLAGS, compare)) === true
    );
  }

  /** Drops the records of files that were removed while the directory was plain. */
  async prune(branch: Branch): Promise<void> {
    const { store } = this;
    for await (const batch of store.mirrors.all()) {
      const head = store.view(branch.head);
      for (const [id, { ino }] of batch) if (!head.find(ino)) store.mirrors.delete(id);
    }
  }

  #untouched(stat: HostStat): Mirror | undefined {
    const mirror = this.get(stat);
    return mirror &&
      sameTime(mirror.hostCtime, stat.ctime) &&
      sameTime(mirror.hostMtime, stat.mtime) &&
      mirror.hostSize === stat.size
      ? mirror
      : undefined;
  }

  /** Each side's data is compared with the other side, since either may have it where the other has a hole. */
  #sameBytes(fd: number, stat: HostStat, view: View, ino: Ino): boolean {
    let covered = 0;
    for (const [offset, data] of readBlocks(fd, stat, this.#theirs)) {
      covered += view.readAt(ino, offset, this.#ours.subarray(0, data.length));
      if (!data.equals(this.#ours.subarray(0, data.length))) return false;
    }
    if (covered === stat.size) return true;
    for (const [offset, data] of view.blocks(ino)) {
      if (!data.equals(this.#theirs.subarray(0, fs.readSync(fd, this.#theirs, 0, data.length, offset))))
        return false;
    }
    return true;
  }
}

/** Moving files between two directories of the host. Only renames move content. */
import fs from 'node:fs';
import { MAX_NAME_BYTES } from '../../api/names.js';
import type { Bypass } from '../../api/results/index.js';
import { blankInode, isDirectory } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { codeOf } from '../../system/errors.js';
import type { HostDirectory } from './host.js';
import type { HostStat } from './host-stat.js';
import { applyAttributes, readXattrs } from './host-files.js';
import type { Mirrors } from './mirrors.js';

const OWNER_WRITE = 0o200;

/** A name like `name` for which `isTaken` is false. */
export function bypassName(name: ByteString, isTaken: (name: ByteString) => boolean): ByteString {
  for (let n = 1; ; n++) {
    const suffix = n === 1 ? '.bypassed' : `.bypassed-${n}`;
    const candidate = name.slice(0, MAX_NAME_BYTES - suffix.length) + suffix;
    if (!isTaken(candidate)) return candidate;
  }
}

/** The name that `bypassName` was given, if this is one of its results. */
export function nameBeforeBypass(name: ByteString): ByteString {
  return name.replace(/\.bypassed(-\d+)?$/, '');
}

export interface MoveOptions {
  /** Whether two directories of one name are the halves of one that was being moved piece by piece. */
  merge?: boolean;
  /** Called before a directory is moved piece by piece. */
  beforeSplit?: () => void;
}

export class Mover {
  /** Files that were in the way, and are kept under another name. */
  readonly displaced: Bypass[] = [];

  constructor(
    private readonly mirrors: Mirrors | undefined,
    private readonly options: MoveOptions = {},
  ) {}

  async move(from: HostDirectory, to: HostDirectory, names = from.names()): Promise<void> {
    for (const name of names) {
      await this.#entry(from, to, name).catch((error: unknown) => {
        throw from.explain(error, 'move', name);
      });
    }
    to.sync();
  }

  async #entry(from: HostDirectory, to: HostDirectory, name: ByteString): Promise<void> {
    const [stat, occupant] = [from.stat(name), to.stat(name)];
    if (!stat) return;
    const isHalf = this.options.merge && occupant && isDirectory(occupant) && isDirectory(stat);
    if (occupant && !isHalf) this.#displace(from, to, name);
    // Moving a directory to another parent rewrites its `..`, which takes write permission on it.
    const locked = isDirectory(stat) && !(stat.mode & OWNER_WRITE);
    if (locked) fs.chmodSync(from.path(name), stat.mode | OWNER_WRITE);
    try {
      if (isHalf) await this.#drain(from, to, name);
      else await this.#rename(from, to, name, stat);
    } finally {
      if (locked) fs.chmodSync((from.stat(name) ? from : to).path(name), stat.mode);
    }
    this.mirrors?.followRename(stat, to.stat(name));
  }

  /** overlayfs will not rename a directory of a lower layer, such as one from a container's image. */
  async #rename(from: HostDirectory, to: HostDirectory, name: ByteString, stat: HostStat): Promise<void> {
    try {
      return fs.renameSync(from.path(name), to.path(name));
    } catch (error) {
      if (codeOf(error) !== 'EXDEV' || !isDirectory(stat)) throw error;
    }
    this.options.beforeSplit?.();
    const inode = blankInode(stat.mode, stat.uid, stat.gid, stat.mtime);
    inode.xattrs = readXattrs(from.path(name));
    fs.mkdirSync(to.path(name), 0o700);
    await this.#drain(from, to, name, () => applyAttributes(to.path(name), inode));
  }

  async #drain(from: HostDirectory, to: HostDirectory, name: ByteString, finish?: () => void): Promise<void> {
    await from.enter(name, (source) => to.enter(name, (target) => this.move(source, target)));
    finish?.();
    fs.rmdirSync(from.path(name));
  }

  #displace(from: HostDirectory, to: HostDirectory, name: ByteString): void {
    const keptAs = bypassName(name, (other) => Boolean(to.stat(other) ?? from.stat(other)));
    fs.renameSync(to.path(name), to.path(keptAs));
    this.displaced.push({ path: toText(to.nameOf(name)), keptAs: toText(to.nameOf(keptAs)) });
  }
}

/** Reading and setting what Node cannot reach by itself. */
import fs from 'node:fs';
import { promisify } from 'node:util';
import { type Inode, isSymlink, sameTime, type Time, type Xattr, xattrOf } from '../../store/index.js';
import { checked, cString, requireAddon } from '../../system/addon.js';
import { toBuffer } from '../../system/bytes.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { runProgram } from '../../system/programs.js';
import type { HostDirectory } from './host.js';
import type { HostStat } from './host-stat.js';

export const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
const BLOCK_BYTES = 1 << 20;
const SYNCED_SINGLY = 32;
const [SEEK_DATA, SEEK_HOLE] = [3, 4];
const NOT_HERE = ['EPERM', 'EACCES', 'ENOTSUP', 'EINVAL', 'E2BIG', 'ERANGE'];
/** The host's policy labels each filesystem as it sees fit. */
export const HOST_LABEL = 'security.selinux';
const scratch = Buffer.allocUnsafeSlow(64 << 10);

export function readXattrs(path: Buffer): Xattr[] {
  const native = requireAddon();
  const file = cString(path);
  const length = tolerating(['ENOTSUP'], () =>
    checked<number>(native.listXattrs(file, scratch), 'listxattr'),
  );
  if (!length) return [];
  const names = scratch.toString('latin1', 0, length - 1).split('\0');
  return names
    .filter((name) => name !== HOST_LABEL)
    .map((name) => {
      const size = checked<number>(native.getXattr(file, cString(toBuffer(name)), scratch), 'getxattr');
      return [name, new Uint8Array(scratch.subarray(0, size))];
    });
}

function dataRanges(fd: number, stat: HostStat): [start: number, end: number][] {
  const native = requireAddon();
  if (stat.allocated >= stat.size) return [[0, stat.size]];
  const ranges: [number, number][] = [];
  for (let at = 0; ;) {
    const start = tolerating(['ENXIO'], () => checked<number>(native.seek(fd, at, SEEK_DATA), 'lseek'));
    if (start === undefined) return ranges;
    at = checked<number>(native.seek(fd, start, SEEK_HOLE), 'lseek');
    ranges.push([start, Math.min(at, stat.size)]);
  }
}

/** A file's content without its holes. Each block is read into `buffer`, so it is valid until the next. */
export function* readBlocks(
  fd: number,
  stat: HostStat,
  buffer: Buffer,
): Generator<[offset: number, data: Buffer]> {
  for (const [start, end] of dataRanges(fd, stat)) {
    for (let at = start; at < end;) {
      const count = fs.readSync(fd, buffer, 0, Math.min(buffer.length, end - at), at);
      if (count === 0) return;
      yield [at, buffer.subarray(0, count)];
      at += count;
    }
  }
}

export function blockBuffer(): Buffer {
  return Buffer.allocUnsafeSlow(BLOCK_BYTES);
}

/** Says whether this user may make such a node here. */
export function makeSpecial(path: Buffer, inode: Inode): boolean {
  const make = (): number => checked(requireAddon().makeNode(cString(path), inode.mode, inode.rdev), 'mknod');
  return tolerating(NOT_HERE, make) !== undefined;
}

function setTimes(path: Buffer, atime: Time, mtime: Time): void {
  checked(requireAddon().setTimes(cString(path), ...atime, ...mtime), 'utimensat');
}

function setXattrs(path: Buffer, inode: Inode): string[] {
  const native = requireAddon();
  const present = new Map(readXattrs(path));
  for (const name of present.keys())
    if (!xattrOf(inode, name)) native.removeXattr(cString(path), cString(toBuffer(name)));
  // An ACL sets the mode too, and may take away the permission that the others need.
  const isAcl = ([name]: Xattr): number => Number(name.startsWith('system.'));
  const refused = [...inode.xattrs]
    .sort((a, b) => isAcl(a) - isAcl(b))
    .filter(([name, value]) => {
      if (present.has(name) && Buffer.compare(present.get(name)!, value) === 0) return false;
      return native.setXattr(cString(path), cString(toBuffer(name)), value) < 0;
    });
  return refused.map(([name]) => `the xattr ${name}`);
}

/** Gives a host file an inode's owner, xattrs, mode and times. Returns what the host would not take. */
export function applyAttributes(path: Buffer, inode: Inode, present?: HostStat): string[] {
  const refused: string[] = [];
  const attempt = (what: string, action: () => void): void => {
    if (!tolerating(NOT_HERE, () => (action(), true))) refused.push(what);
  };
  const sameOwner = present?.uid === inode.uid && present.gid === inode.gid;
  // The owner comes first, because changing it clears set-id bits and capabilities.
  if (!sameOwner) attempt('the owner', () => fs.lchownSync(path, inode.uid, inode.gid));
  if (!present || !sameTime(present.mtime, inode.mtime))
    attempt('the times', () => setTimes(path, inode.atime, inode.mtime));
  refused.push(...setXattrs(path, inode));
  // A set-id bit must not come to stand for another owner.
  const mode = inode.mode & (refused.includes('the owner') ? 0o1777 : 0o7777);
  if (!isSymlink(inode) && (present?.mode !== inode.mode || !sameOwner))
    attempt('the mode', () => fs.chmodSync(path, mode));
  return refused;
}

/** Await it before each unit of work. It lets the mounts be served, and throws to end the work. */
export type Pace = () => Promise<void> | undefined;

export async function writeBlocks(
  fd: number,
  size: number,
  blocks: Iterable<[number, Buffer]>,
  pace: Pace,
): Promise<void> {
  for (const [offset, data] of blocks) {
    for (let done = 0; done < data.length;)
      done += fs.writeSync(fd, data, done, data.length - done, offset + done);
    await pace();
  }
  fs.ftruncateSync(fd, size);
}

/** One call for all the files that were written. */
export async function syncFilesystem({ fd }: HostDirectory): Promise<void> {
  const { ok, complaint } = await runProgram('sync', ['--file-system', '/proc/self/fd/3'], {
    descriptors: [fd],
  });
  if (!ok) throw new EpochfsError('IO_ERROR', complaint, 'check the disk, then try again');
}

/** Syncs a few files one by one, which spares other programs' data, and many with one call for their filesystem. */
export class Syncer {
  #count = 0;

  async add(fd: number): Promise<void> {
    if (++this.#count <= SYNCED_SINGLY) await promisify(fs.fsync)(fd);
  }

  /** Resolves when all that was added is on the disk. */
  async finish(directory: HostDirectory): Promise<void> {
    if (this.#count > SYNCED_SINGLY) await syncFilesystem(directory);
    this.#count = 0;
  }
}

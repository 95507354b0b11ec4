/** Asks through a directory's descriptor, which spares the look-up of a path through `/proc`. */
import { constants } from 'node:os';
import type { Time } from '../../store/index.js';
import { checked, cString, type CString, requireAddon } from '../../system/addon.js';

export interface HostStat {
  /** The inode number. It lasts across reboots, but btrfs subvolumes and overlayfs layers repeat it. */
  id: string;
  /** Equal only for names of one file, until the next reboot. */
  identity: string;
  mode: number;
  uid: number;
  gid: number;
  rdev: number;
  nlink: number;
  size: number;
  allocated: number;
  atime: Time;
  mtime: Time;
  ctime: Time;
  /** The mtime, where the filesystem keeps no birth time. */
  btime: Time;
}

/** Offsets in `struct statx`. */
const [NLINK, UID, GID, MODE, INO, SIZE, BLOCKS] = [16, 20, 24, 28, 32, 40, 48];
const [ATIME, BTIME, CTIME, MTIME, RDEV, DEV] = [64, 80, 96, 112, 128, 136];
const AT_FDCWD = -100;
const found = Buffer.alloc(256);

function int64At(at: number): number {
  return found.readInt32LE(at + 4) * 2 ** 32 + found.readUInt32LE(at);
}

function timeAt(at: number): Time {
  return [int64At(at), found.readUInt32LE(at + 8)];
}

/** The major and minor number as one, as `stat` gives them. */
function deviceAt(at: number): number {
  const [major, minor] = [found.readUInt32LE(at), found.readUInt32LE(at + 4)];
  return ((minor & 0xff) | (major << 8) | ((minor & ~0xff) << 12)) >>> 0;
}

/** It follows no symbolic link. An empty name means the descriptor itself. */
export function statAt(directory: number, name: CString): HostStat | undefined {
  const result = requireAddon().statAt(directory, name, found);
  if (result === -constants.errno.ENOENT || result === -constants.errno.ENOTDIR) return undefined;
  checked(result, 'lstat');
  const [id, mtime, btime] = [found.readBigUInt64LE(INO).toString(16), timeAt(MTIME), timeAt(BTIME)];
  return {
    id,
    identity: `${deviceAt(DEV)}:${id}`,
    mode: found.readUInt16LE(MODE),
    uid: found.readUInt32LE(UID),
    gid: found.readUInt32LE(GID),
    rdev: deviceAt(RDEV),
    nlink: found.readUInt32LE(NLINK),
    size: int64At(SIZE),
    allocated: int64At(BLOCKS) * 512,
    atime: timeAt(ATIME),
    mtime,
    ctime: timeAt(CTIME),
    btime: btime[0] || btime[1] ? btime : mtime,
  };
}

export function statOf(path: Buffer): HostStat {
  return statAt(AT_FDCWD, cString(path)) ?? checked<HostStat>(-constants.errno.ENOENT, 'lstat');
}

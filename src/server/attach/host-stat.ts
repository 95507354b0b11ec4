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

/** A file's times move in ticks, so one changed less than a tick ago could change again unnoticed. */
export const CLOCK_TICK_MS = 12;

/** Offsets in `struct statx`. */
const [NLINK, UID, GID, MODE, INO, SIZE, BLOCKS] = [16, 20, 24, 28, 32, 40, 48];
const [ATIME, BTIME, CTIME, MTIME, RDEV, DEV] = [64, 80, 96, 112, 128, 136];
const AT_FDCWD = -100;
export const STATX_BYTES = 256;
const found = Buffer.alloc(STATX_BYTES);
const foundView = new DataView(found.buffer, found.byteOffset);

function int64At(view: DataView, at: number): number {
  return view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
}

function timeAt(view: DataView, at: number): Time {
  return [int64At(view, at), view.getUint32(at + 8, true)];
}

/** The major and minor number as one, as `stat` gives them. */
function deviceAt(view: DataView, at: number): number {
  const major = view.getUint32(at, true);
  const minor = view.getUint32(at + 4, true);
  return ((minor & 0xff) | (major << 8) | ((minor & ~0xff) << 12)) >>> 0;
}

/** Reads the `struct statx` that begins at `at`. */
export function parseStat(view: DataView, at: number): HostStat {
  const id = view.getBigUint64(at + INO, true).toString(16);
  const mtime = timeAt(view, at + MTIME);
  const btime = timeAt(view, at + BTIME);
  return {
    id,
    identity: `${deviceAt(view, at + DEV)}:${id}`,
    mode: view.getUint16(at + MODE, true),
    uid: view.getUint32(at + UID, true),
    gid: view.getUint32(at + GID, true),
    rdev: deviceAt(view, at + RDEV),
    nlink: view.getUint32(at + NLINK, true),
    size: int64At(view, at + SIZE),
    allocated: int64At(view, at + BLOCKS) * 512,
    atime: timeAt(view, at + ATIME),
    mtime,
    ctime: timeAt(view, at + CTIME),
    btime: btime[0] || btime[1] ? btime : mtime,
  };
}

/** When the file last changed, as `Date.now` counts. */
export function changedAt({ ctime }: HostStat): number {
  return ctime[0] * 1000 + ctime[1] / 1e6;
}

/** It follows no symbolic link. An empty name means the descriptor itself. */
export function statAt(directory: number, name: CString): HostStat | undefined {
  const result = requireAddon().statAt(directory, name, found);
  if (result === -constants.errno.ENOENT || result === -constants.errno.ENOTDIR) return undefined;
  checked(result, 'lstat');
  return parseStat(foundView, 0);
}

export function statOf(path: Buffer): HostStat {
  return statAt(AT_FDCWD, cString(path)) ?? checked<HostStat>(-constants.errno.ENOENT, 'lstat');
}

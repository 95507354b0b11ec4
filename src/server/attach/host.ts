import fs from 'node:fs';
import type { Time } from '../../store/index.js';
import { type ByteString, joinPath, toBuffer, toText } from '../../system/bytes.js';
import { codeOf, EpochfsError, isOutOfSpace, messageOf } from '../../system/errors.js';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW } = fs.constants;
const BILLION = 1_000_000_000n;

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

function timeOf(nanoseconds: bigint): Time {
  const fraction = ((nanoseconds % BILLION) + BILLION) % BILLION;
  return [Number((nanoseconds - fraction) / BILLION), Number(fraction)];
}

export function toHostStat(stat: fs.BigIntStats): HostStat {
  return {
    id: stat.ino.toString(16),
    identity: `${stat.dev}:${stat.ino}`,
    mode: Number(stat.mode),
    uid: Number(stat.uid),
    gid: Number(stat.gid),
    rdev: Number(stat.rdev),
    nlink: Number(stat.nlink),
    size: Number(stat.size),
    allocated: Number(stat.blocks) * 512,
    atime: timeOf(stat.atimeNs),
    mtime: timeOf(stat.mtimeNs),
    ctime: timeOf(stat.ctimeNs),
    btime: timeOf(stat.birthtimeNs || stat.mtimeNs),
  };
}

/**
 * An open directory of the host's filesystem. Its entries are named through its descriptor, so no
 * symbolic link on the way can lead elsewhere, and a tree may be deeper than a path may be long.
 */
export class HostDirectory {
  private constructor(
    readonly fd: number,
    /** From the top of the tree, for messages. */
    readonly relative: ByteString,
  ) {}

  static async within<T>(
    path: string | Buffer,
    use: (directory: HostDirectory) => T | Promise<T>,
    relative = '',
  ): Promise<T> {
    const fd = fs.openSync(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    try {
      return await use(new HostDirectory(fd, relative));
    } finally {
      fs.closeSync(fd);
    }
  }

  enter<T>(
    name: ByteString,
    use: (directory: HostDirectory) => T | Promise<T>,
    relative = this.nameOf(name),
  ): Promise<T> {
    return HostDirectory.within(this.path(name), use, relative);
  }

  path(name: ByteString): Buffer {
    if (name === '' || name === '..' || /[/\0]/.test(name)) {
      throw new EpochfsError('STORE_DAMAGED', `'${toText(name)}' is not a file name`, 'run `epochfs fsck`');
    }
    return toBuffer(`/proc/self/fd/${this.fd}/${name}`);
  }

  nameOf(name: ByteString): ByteString {
    return joinPath(this.relative, name);
  }

  names(): ByteString[] {
    return fs.readdirSync(this.path('.'), 'latin1');
  }

  stat(name: ByteString): HostStat | undefined {
    const stat = fs.lstatSync(this.path(name), { bigint: true, throwIfNoEntry: false });
    return stat && toHostStat(stat);
  }

  sync(): void {
    fs.fsyncSync(this.fd);
  }

  /** A system call's error, with the path that the user knows in place of the descriptor's. */
  explain(error: unknown, verb: string, name: ByteString): unknown {
    if (error instanceof EpochfsError ? error.code !== 'STORE_DAMAGED' : !codeOf(error)) return error;
    const message = `cannot ${verb} ${toText(this.nameOf(name))}: ${messageOf(error).split(',')[0]}`;
    if (error instanceof EpochfsError) return new EpochfsError('IO_ERROR', message, error.hint);
    if (isOutOfSpace(error))
      return new EpochfsError(
        'NO_SPACE',
        `insufficient disk space: ${message}`,
        'free some space and try again',
      );
    const hint =
      verb === 'write' && codeOf(error) === 'EACCES'
        ? "another user's directory cannot be changed or moved: put it back as it was, then try again"
        : 'check its owner and permissions, then try again';
    return new EpochfsError('IO_ERROR', message, hint);
  }
}

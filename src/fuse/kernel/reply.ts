import { type Inode, isDirectory, type Time } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { deviceOf } from '../../system/mounts.js';
import type { NodeId, Stat } from '../../vfs/types.js';
import { REPLY_HEADER_BYTES } from './abi.js';

/** Every change that the kernel did not make itself is followed by an invalidation, so this can be long. */
const CACHE_SECONDS = 24 * 3600;
const ENTRY_BYTES = 128;
const DIRENT_BYTES = 24;
export const DIRECTORY_SIZE = 4096;
/** Programs size their buffers by this, and each buffer is a request. */
export const PREFERRED_IO_BYTES = 128 << 10;
/** `STATX_BASIC_STATS` and `STATX_BTIME`. */
const STATX_MASK = 0xfff;

function sizeOf(inode: Inode): number {
  return isDirectory(inode) ? DIRECTORY_SIZE : inode.size;
}

/** In units of 512 bytes. */
function blocksOf(inode: Inode): number {
  return Math.ceil((isDirectory(inode) ? DIRECTORY_SIZE : inode.allocated) / 4096) * 8;
}

/** Builds a message to the kernel, field by field. */
export class Reply {
  readonly buffer: Buffer;
  readonly #view: DataView;
  length = REPLY_HEADER_BYTES;

  constructor(capacity: number) {
    this.buffer = Buffer.allocUnsafeSlow(REPLY_HEADER_BYTES + capacity);
    this.#view = new DataView(this.buffer.buffer);
  }

  get bodyLength(): number {
    return this.length - REPLY_HEADER_BYTES;
  }

  reset(): void {
    this.length = REPLY_HEADER_BYTES;
  }

  /** Writes the header, and returns the length of the message. */
  finish(idLow: number, idHigh: number, errno: number): number {
    if (errno !== 0) this.reset();
    this.#view.setUint32(0, this.length, true);
    this.#view.setInt32(4, -errno, true);
    this.#view.setUint32(8, idLow, true);
    this.#view.setUint32(12, idHigh, true);
    return this.length;
  }

  u32(value: number): this {
    this.#view.setUint32(this.length, value, true);
    this.length += 4;
    return this;
  }

  /** Negative values too. */
  u64(value: number): this {
    return this.u32(value >>> 0).u32(Math.floor(value / 2 ** 32));
  }

  /** A multiple of four. */
  zeros(bytes: number): this {
    for (let i = 0; i < bytes; i += 4) this.u32(0);
    return this;
  }

  text(text: ByteString): this {
    this.length += this.buffer.write(text, this.length, 'latin1');
    return this;
  }

  bytes(data: Uint8Array): this {
    this.buffer.set(data, this.length);
    this.length += data.length;
    return this;
  }

  /** Lets `fill` write up to `size` bytes in place. It returns how many it wrote. */
  filledBy(size: number, fill: (target: Buffer) => number): void {
    const count = fill(this.buffer.subarray(this.length, this.length + size));
    this.length += count;
  }

  attributes(stat: Stat): this {
    return this.u64(stat.cacheable ? CACHE_SECONDS : 0)
      .zeros(8)
      .#attr(stat);
  }

  /** The attributes with the birth time. */
  statx({ node, inode, nlink, cacheable }: Stat): this {
    const { major, minor } = deviceOf(inode.rdev);
    this.u64(cacheable ? CACHE_SECONDS : 0).zeros(24);
    this.u32(STATX_MASK).u32(PREFERRED_IO_BYTES).zeros(8);
    this.u32(nlink).u32(inode.uid).u32(inode.gid).u32(inode.mode);
    this.u64(node).u64(sizeOf(inode)).u64(blocksOf(inode)).zeros(8);
    this.#time(inode.atime).#time(inode.btime).#time(inode.ctime).#time(inode.mtime);
    return this.u32(major).u32(minor).zeros(120);
  }

  entry(stat: Stat): this {
    const seconds = stat.cacheable ? CACHE_SECONDS : 0;
    return this.u64(stat.node).u64(stat.generation).u64(seconds).u64(seconds).zeros(8).#attr(stat);
  }

  /** As the answer to a look-up, the name does not exist. In a listing, it comes without attributes. */
  noEntry(cacheable: boolean): this {
    return this.zeros(16)
      .u64(cacheable ? CACHE_SECONDS : 0)
      .zeros(ENTRY_BYTES - 24);
  }

  opened(flags: number): this {
    return this.u64(0).u32(flags).u32(0);
  }

  hasRoomForDirent(name: ByteString, withEntry: boolean, limit: number): boolean {
    return this.bodyLength + (withEntry ? ENTRY_BYTES : 0) + DIRENT_BYTES + ((name.length + 7) & ~7) <= limit;
  }

  dirent(name: ByteString, node: NodeId, type: number, next: number): this {
    this.u64(node).u64(next).u32(name.length).u32(type).text(name);
    while (this.length % 8 !== 0) this.buffer[this.length++] = 0;
    return this;
  }

  #time(time: Time): this {
    return this.u64(time[0]).u32(time[1]).u32(0);
  }

  #attr({ node, inode, nlink }: Stat): this {
    const { atime, mtime, ctime } = inode;
    this.u64(node).u64(sizeOf(inode)).u64(blocksOf(inode));
    this.u64(atime[0]).u64(mtime[0]).u64(ctime[0]).u32(atime[1]).u32(mtime[1]).u32(ctime[1]);
    return this.u32(inode.mode)
      .u32(nlink)
      .u32(inode.uid)
      .u32(inode.gid)
      .u32(inode.rdev)
      .u32(PREFERRED_IO_BYTES)
      .u32(0);
  }
}

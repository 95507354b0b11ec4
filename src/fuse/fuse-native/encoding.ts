/** Attributes as the binding takes them: arrays of 32-bit numbers. */
import { MAX_NAME_BYTES } from '../../api/names.js';
import { isDirectory, type Time } from '../../store/index.js';
import { FsError } from '../../system/errors.js';
import { isLive } from '../../vfs/control.js';
import type { NodeId, Stat } from '../../vfs/types.js';
import type { Usage } from '../../vfs/vfs.js';
import { DIRECTORY_SIZE, PREFERRED_IO_BYTES } from '../kernel/reply.js';

export const STAT_FIELDS = 18;
const [MODE_AT, INO_AT] = [0, 7];
const MAX_FIELD = 2 ** 32 - 1;
const LIVE_LIMIT = 2 ** 31;
const RANGE = 1024;

/** A live file shows its inode number. The control directory's ids are too large, and get the upper half by ranges. */
export class InodeNumbers {
  readonly #ranges = new Map<number, number>();

  of(node: NodeId): number {
    const number = isLive(node) ? node : this.#startOf(Math.floor(node / RANGE)) + (node % RANGE);
    if (number >= (isLive(node) ? LIVE_LIMIT : MAX_FIELD)) throw new FsError('EOVERFLOW');
    return number;
  }

  #startOf(range: number): number {
    if (!this.#ranges.has(range)) this.#ranges.set(range, LIVE_LIMIT + this.#ranges.size * RANGE);
    return this.#ranges.get(range)!;
  }
}

function halves(value: number): [low: number, high: number] {
  return [value % 2 ** 32, Math.floor(value / 2 ** 32)];
}

/** Unsigned milliseconds. A time outside their range is clamped, as by a filesystem with such a range. */
function milliseconds([seconds, nanoseconds]: Time): [low: number, high: number] {
  const exact = seconds * 1000 + Math.floor(nanoseconds / 1e6);
  return halves(Math.min(Math.max(exact, 0), Number.MAX_SAFE_INTEGER));
}

export function encodeStat({ inode, nlink }: Stat, number: number): Uint32Array {
  const [size, allocated] = isDirectory(inode)
    ? [DIRECTORY_SIZE, DIRECTORY_SIZE]
    : [inode.size, inode.allocated];
  const device = 0;
  return Uint32Array.of(
    ...[inode.mode, inode.uid, inode.gid, ...halves(size), device, nlink, number, inode.rdev],
    ...[PREFERRED_IO_BYTES, ...halves(Math.ceil(allocated / 4096) * 8)],
    ...[inode.atime, inode.mtime, inode.ctime].flatMap(milliseconds),
  );
}

/** A listing uses no more of an entry than this. */
export function encodeEntry(type: number, number: number): Uint32Array {
  const fields = new Uint32Array(STAT_FIELDS);
  fields[MODE_AT] = type << 12;
  fields[INO_AT] = number;
  return fields;
}

/** A disk with too many blocks is described in larger ones. */
export function encodeUsage({ blockSize, blocks, freeBlocks, files, freeFiles }: Usage): Uint32Array {
  const scale = 2 ** Math.max(Math.ceil(Math.log2(blocks / MAX_FIELD)), 0);
  const [size, free] = [blockSize * scale, freeBlocks / scale];
  const freeNumbers = Math.max(LIVE_LIMIT - (files - freeFiles), 0);
  return Uint32Array.of(
    ...[size, size, blocks / scale, free, free],
    ...[LIVE_LIMIT, freeNumbers, freeNumbers, 0, 0, MAX_NAME_BYTES],
  );
}

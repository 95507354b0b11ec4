/** Changes to the content of the live tree's files. */
import { type Extent, startOf } from '../store/extents.js';
import { scan } from '../store/btree.js';
import { type Step, writeStep } from '../store/records.js';
import type { Ino, Inode } from '../store/types.js';
import type { View } from '../store/view.js';
import { FsError } from '../system/errors.js';
import { unprivilege } from './attributes.js';
import type { Live } from './live.js';
import { type Caller, MAX_FILE_BYTES, NO_PROCESS } from './types.js';

export interface WriteFlags {
  append?: boolean;
  dropSetId?: boolean;
  /** The kernel is writing back a page of a shared mapping. */
  mapped?: boolean;
}

const [KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE] = [0x01, 0x02, 0x10];

/** Returns the offset at which the data went, which for an append need not be the one given. */
export function write(
  live: Live,
  caller: Caller,
  ino: Ino,
  offset: number,
  data: Buffer,
  flags: WriteFlags,
): number {
  const file = live.writable(ino);
  // The kernel places an append by the size that it last saw. After a rollback that would leave a hole or overwrite.
  if (flags.append && (live.former || live.anyResized || live.resized.has(ino))) offset = file.size;
  // A mapping cannot make a file longer, even if a rollback has shortened it since the page was filled.
  if (flags.mapped) data = data.subarray(0, Math.max(file.size - offset, 0));
  if (offset + data.length > MAX_FILE_BYTES) throw new FsError('EFBIG');
  if (data.length === 0) return offset;
  const steps = [writeStep(ino, offset, data), ...unprivilege(ino, file, flags.dropSetId ?? false)];
  // Whoever causes the writeback need not be who stored to the page.
  live.edit(flags.mapped ? { ...caller, pid: NO_PROCESS } : caller, steps, data);
  return offset;
}

/** Every write takes new space, so none can be set aside. A request that could not be met now is refused. */
export function allocate(
  live: Live,
  caller: Caller,
  ino: Ino,
  offset: number,
  length: number,
  mode: number,
): void {
  if (mode & ~(KEEP_SIZE | PUNCH_HOLE | ZERO_RANGE)) throw new FsError('EOPNOTSUPP');
  const file = live.writable(ino);
  const end = offset + length;
  if (!(mode & PUNCH_HOLE)) {
    if (end > MAX_FILE_BYTES) throw new FsError('EFBIG');
    if (length > live.store.space.available) throw new FsError('ENOSPC');
  }
  const steps: Step[] = [];
  if (mode & (PUNCH_HOLE | ZERO_RANGE) && offset < file.size)
    steps.push(['punch', ino, offset, Math.min(end, file.size)]);
  if (!(mode & KEEP_SIZE) && end > file.size) steps.push(['resize', ino, end]);
  if (steps.length > 0) live.edit(caller, steps);
}

/** The next data or hole at or after `offset`. */
export function seek(view: View, file: Inode, offset: number, wanted: 'data' | 'hole'): number {
  let found = wanted === 'data' ? file.size : offset;
  scan<Extent>(view, file.root, offset, (extent) => {
    if (wanted === 'data') found = Math.max(startOf(extent), offset);
    else if (startOf(extent) <= found) found = extent[0];
    return wanted === 'hole' && found === extent[0];
  });
  if ((wanted === 'data' ? found : offset) >= file.size) throw new FsError('ENXIO');
  return found;
}

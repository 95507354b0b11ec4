/** Changes to the content of the live tree's files. */
import { Edit, type Ino, type Inode, type View } from '../store/index.js';
import { FsError } from '../system/errors.js';
import { dropPrivileges } from './attributes.js';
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
  const edit = new Edit().write(ino, offset, data);
  dropPrivileges(edit, ino, file, flags.dropSetId ?? false);
  // Whoever causes the writeback need not be who stored to the page.
  live.edit(flags.mapped ? { ...caller, pid: NO_PROCESS } : caller, edit);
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
  const edit = new Edit();
  if (mode & (PUNCH_HOLE | ZERO_RANGE) && offset < file.size)
    edit.punch(ino, offset, Math.min(end, file.size));
  if (!(mode & KEEP_SIZE) && end > file.size) edit.resize(ino, end);
  live.edit(caller, edit);
}

/** The next data or hole at or after `offset`. */
export function seek(view: View, file: Inode, offset: number, wanted: 'data' | 'hole'): number {
  const found = view.seek(file, offset, wanted);
  if ((wanted === 'data' ? found : offset) >= file.size) throw new FsError('ENXIO');
  return found;
}

import {
  type Checkpoint,
  type Epoch,
  isDirectory,
  NO_EPOCH,
  type Reader,
  sameTime,
} from '../../store/index.js';
import { type ByteString, directoryOf } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { compare, type PathChange, type Side, sideOf } from './diff.js';

function sideAt(reader: Reader, epoch: Epoch, path: ByteString): Side | undefined {
  const view = reader.view(epoch);
  const ino = epoch === NO_EPOCH ? undefined : view.resolve(path);
  return ino === undefined
    ? undefined
    : sideOf(view, ino, [view.resolve(directoryOf(path))!, path.slice(path.lastIndexOf('/') + 1)], path);
}

/** What happened at one path between a checkpoint, or the empty beginning, and a later epoch. */
export async function changeAt(
  reader: Reader,
  from: Checkpoint | undefined,
  to: Epoch,
  path: ByteString,
): Promise<PathChange | undefined> {
  const [before, after] = [sideAt(reader, from?.epoch ?? NO_EPOCH, path), sideAt(reader, to, path)];
  await breathe();
  if (!before || !after) return (before ?? after) && { before, after, contentDiffers: true };
  if (before.ino === after.ino && sameTime(before.inode.ctime, after.inode.ctime)) return undefined;
  return isDirectory(before.inode) === isDirectory(after.inode)
    ? compare(before, after)
    : { before, after, contentDiffers: true };
}

import { type Ino, isFile, typeOf, type View } from '../../store/index.js';
import { breathe } from '../../system/tasks.js';

/** An inode as one epoch sees it. */
export interface Located {
  view: View;
  ino: Ino;
  /** If set, the file has these bytes in place of its own: they were merged, and no epoch has them. */
  data?: Buffer;
}

export function bytesOf({ view, ino, data }: Located): Buffer {
  return data ?? view.content(ino);
}

const BLOCK_BYTES = 256 << 10;

function blockOf({ view, ino }: Located, at: number, end: number): Buffer {
  const block = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, end - at));
  view.readAt(ino, at, block);
  return block;
}

/** Compares a block in each step, and reads only where the two may differ. */
function* comparing(a: Located, b: Located): Generator<void, boolean> {
  const [first, second] = [a.view.inode(a.ino), b.view.inode(b.ino)];
  if (typeOf(first) !== typeOf(second)) return false;
  if (!isFile(first)) return first.target === second.target && first.rdev === second.rdev;
  if ((a.data?.length ?? first.size) !== (b.data?.length ?? second.size)) return false;
  if (a.data ?? b.data) return bytesOf(a).equals(bytesOf(b));
  for (const [start, end] of a.view.rangesThatMayDiffer(a.ino, b.view, b.ino)) {
    for (let at = start; at < end; at += BLOCK_BYTES) {
      if (!blockOf(a, at, end).equals(blockOf(b, at, end))) return false;
      yield;
    }
  }
  return true;
}

/** Whether two inodes are of one type and hold the same bytes. */
export async function sameContent(a: Located, b: Located): Promise<boolean> {
  for (const steps = comparing(a, b); ; await breathe()) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

/** The same in one tick, for an open epoch. */
export function sameContentNow(a: Located, b: Located): boolean {
  for (const steps = comparing(a, b); ;) {
    const { done, value } = steps.next();
    if (done) return value;
  }
}

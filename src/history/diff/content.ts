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

/** Whether two inodes are of one type and hold the same bytes. It reads only where they may differ. */
export async function sameContent(a: Located, b: Located): Promise<boolean> {
  const [first, second] = [a.view.inode(a.ino), b.view.inode(b.ino)];
  if (typeOf(first) !== typeOf(second)) return false;
  if (!isFile(first)) return first.target === second.target && first.rdev === second.rdev;
  if ((a.data?.length ?? first.size) !== (b.data?.length ?? second.size)) return false;
  if (a.data ?? b.data) return bytesOf(a).equals(bytesOf(b));
  for (const [start, end] of a.view.rangesThatMayDiffer(a.ino, b.view, b.ino)) {
    for (let at = start; at < end; at += BLOCK_BYTES) {
      const [x, y] = [a, b].map(({ view, ino }) => {
        const block = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, end - at));
        view.readAt(ino, at, block);
        return block;
      });
      if (!x!.equals(y!)) return false;
      await breathe();
    }
  }
  return true;
}

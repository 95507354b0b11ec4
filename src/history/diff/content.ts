import { startOf } from '../../store/extents.js';
import { type Ino, isFile, typeOf } from '../../store/types.js';
import type { View } from '../../store/view.js';
import { breathe } from '../../system/tasks.js';

/** An inode as one epoch sees it. */
export interface Located {
  view: View;
  ino: Ino;
}

const BLOCK_BYTES = 256 << 10;

/** The ranges in which two files are not known to hold the same stream bytes or both a hole. */
function uncertainRanges(a: Located, b: Located): [start: number, end: number][] {
  const [first, second] = [a, b].map(({ view, ino }) => view.extents(view.inode(ino)));
  const keys = [first!, second!].map((extents) => new Set(extents.map(String)));
  const shared = (extent: unknown): boolean =>
    a.ino === b.ino && keys.every((set) => set.has(String(extent)));
  const ranges = [...first!, ...second!].filter((extent) => !shared(extent));
  const edges = [...new Set(ranges.flatMap((extent) => [startOf(extent), extent[0]]))].sort((x, y) => x - y);
  return edges.slice(1).flatMap((end, i): [number, number][] => {
    const start = edges[i]!;
    const [x, y] = [a, b].map(({ view, ino }) => {
      const [extent] = view.extents(view.inode(ino), start, start + 1);
      return extent && extent[2] - startOf(extent);
    });
    return x === y && (x === undefined || a.ino === b.ino) ? [] : [[start, end]];
  });
}

/** Whether two inodes are of one type and hold the same bytes. It reads only where their extents differ. */
export async function sameContent(a: Located, b: Located): Promise<boolean> {
  const [first, second] = [a.view.inode(a.ino), b.view.inode(b.ino)];
  if (typeOf(first) !== typeOf(second)) return false;
  if (!isFile(first)) return first.target === second.target && first.rdev === second.rdev;
  if (first.size !== second.size) return false;
  for (const [start, end] of uncertainRanges(a, b)) {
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

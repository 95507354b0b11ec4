/** A file is a tree of extents that do not overlap. What none covers is a hole. */
import { type Page, type PageReader, type PageWriter, put, remove, scan } from './btree.js';

/** The `length` bytes of the file that end at `end` are those at `address` in the inode's stream. */
export type Extent = readonly [end: number, length: number, address: number];

export function startOf([end, length]: readonly [number, number, ...unknown[]]): number {
  return end - length;
}

export function extentsIn(pages: PageReader, root: Page, start: number, end: number): Extent[] {
  const found: Extent[] = [];
  scan<Extent>(pages, root, start, (extent) => startOf(extent) < end && found.push(extent) > 0);
  return found;
}

/** Makes `[start, end)` a hole, and returns how many of its bytes were covered. */
export function punch(pages: PageWriter, root: Page, start: number, end: number): number {
  let removed = 0;
  for (const extent of extentsIn(pages, root, start, end)) {
    const [from, to, address] = [startOf(extent), extent[0], extent[2]];
    removed += Math.min(to, end) - Math.max(from, start);
    if (from < start) put(pages, root, [start, start - from, address]);
    if (to > end) put(pages, root, [to, to - end, address + (end - from)]);
    else remove(pages, root, to);
  }
  return removed;
}

/** Covers a hole. An extent that it continues, in the file and in the stream, grows instead. */
export function cover(pages: PageWriter, root: Page, start: number, length: number, address: number): void {
  const [before] = start > 0 ? extentsIn(pages, root, start - 1, start) : [];
  if (before && before[2] + before[1] === address) {
    put(pages, root, [start + length, before[1] + length, before[2]]);
    remove(pages, root, start);
  } else {
    put(pages, root, [start + length, length, address]);
  }
}

/** A file is a tree of extents that do not overlap. What none covers is a hole. */
import { type PageReader, type PageWriter, put, remove, scan } from '../index/btree.js';
import type { InodeRecord, Page } from '../types.js';
import type { Range } from './ranges.js';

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

/** Where the next data or hole is, at or after `offset`. The end of the file counts as a hole. */
export function seek(pages: PageReader, file: InodeRecord, offset: number, wanted: 'data' | 'hole'): number {
  let found = wanted === 'data' ? file.size : offset;
  scan<Extent>(pages, file.root, offset, (extent) => {
    if (wanted === 'data') found = Math.max(startOf(extent), offset);
    else if (startOf(extent) <= found) found = extent[0];
    return wanted === 'hole' && found === extent[0];
  });
  return found;
}

type Extents = (start?: number, end?: number) => Extent[];

/** The ranges in which two files are not known to hold the same stream bytes, or both a hole. */
export function uncertainRanges(a: Extents, b: Extents, shareStream: boolean): Range[] {
  const [first, second] = [a(), b()];
  const keys = [first, second].map((extents) => new Set(extents.map(String)));
  const isShared = (extent: Extent): boolean => shareStream && keys.every((set) => set.has(String(extent)));
  const unshared = [...first, ...second].filter((extent) => !isShared(extent));
  const edges = [...new Set(unshared.flatMap((extent) => [startOf(extent), extent[0]]))].sort(
    (x, y) => x - y,
  );
  return edges.slice(1).flatMap((end, i): Range[] => {
    const start = edges[i]!;
    const [x, y] = [a, b].map((extents) => {
      const [extent] = extents(start, start + 1);
      return extent && extent[2] - startOf(extent);
    });
    return x === y && (x === undefined || shareStream) ? [] : [[start, end]];
  });
}

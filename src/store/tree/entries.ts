/** A directory is a tree of entries in the order of their names' hashes. */
import type { ByteString } from '../../system/bytes.js';
import { FsError } from '../../system/errors.js';
import { type PageReader, scan } from '../index/btree.js';
import type { Ino, Page } from '../types.js';

/**
 * The key never changes while the entry exists, so it serves as the offset of a listing that goes on
 * while other entries come and go. `type` is the mode's top four bits.
 */
export type Entry = readonly [key: number, name: ByteString, ino: Ino, type: number];

/** Names with the same hash take the next free one of this many keys. */
const SLOTS = 16;

/** 48 bits from two multiplicative hashes. Keys start at `SLOTS`; lower offsets are for `.` and `..`. */
function firstKey(name: ByteString): number {
  let high = 0x811c9dc5;
  let low = 0x9e3779b9;
  for (let i = 0; i < name.length; i++) {
    const byte = name.charCodeAt(i);
    high = Math.imul(high ^ byte, 0x01000193);
    low = Math.imul(low ^ byte, 0x5bd1e995);
    low ^= low >>> 15;
  }
  return ((high >>> 8) * 2 ** 24 + (low >>> 8) + 1) * SLOTS;
}

export function findEntry(pages: PageReader, root: Page, name: ByteString): Entry | undefined {
  const first = firstKey(name);
  let found: Entry | undefined;
  scan<Entry>(pages, root, first - 1, (entry) => {
    if (entry[1] === name) found = entry;
    return !found && entry[0] < first + SLOTS;
  });
  return found;
}

export function freeKey(pages: PageReader, root: Page, name: ByteString): number {
  const first = firstKey(name);
  let key = first;
  scan<Entry>(pages, root, first - 1, (entry) => entry[0] === key && ++key < first + SLOTS);
  if (key === first + SLOTS) throw new FsError('ENOSPC');
  return key;
}

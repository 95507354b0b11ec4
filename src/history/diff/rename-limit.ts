/** Which removed and added files are worth reading in search of a rename with an edit. */
import { type ByteString, directoryOf } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import type { Side } from './diff.js';
import { MAX_DIFF_BYTES } from './lines/compare.js';

/** For the removed files, and again for the added ones. The number of files is git's default too. */
const [MAX_FILES, MAX_BYTES] = [1000, 16 << 20];

/** Two files of which one is over twice as large cannot be half alike. */
function nearInSize(sides: Side[], others: Side[]): Side[] {
  const magnitudeOf = ({ inode }: Side): number => Math.clz32(inode.size);
  const magnitudes = new Set(others.map(magnitudeOf));
  return sides.filter((side) => [-1, 0, 1].some((by) => magnitudes.has(magnitudeOf(side) + by)));
}

/** For each directory, how many of its entries are among these files or lead to one. */
async function entryCounts(sides: Side[]): Promise<Map<ByteString, number>> {
  const counts = new Map<ByteString, number>();
  for (const side of sides) {
    for (let path = side.path, count = 0; path !== '' && count === 0;) {
      path = directoryOf(path);
      count = counts.get(path) ?? 0;
      counts.set(path, count + 1);
    }
    await breathe();
  }
  return counts;
}

/**
 * Each directory divides its share of the limit evenly among its entries, and a file stays if it gets a whole
 * place. So a crowd such as `node_modules` drops out, and does not hide a rename beside it.
 */
async function uncrowded(sides: Side[]): Promise<Side[]> {
  if (sides.length <= MAX_FILES) return sides;
  const counts = await entryCounts(sides);
  const rivals = new Map<ByteString, number>();
  for (const path of [...counts.keys()].sort((a, b) => a.length - b.length)) {
    rivals.set(path, counts.get(path)! * (rivals.get(directoryOf(path)) ?? 1));
    await breathe();
  }
  const kept: Side[] = [];
  for (const side of sides) {
    if (rivals.get(directoryOf(side.path))! <= MAX_FILES) kept.push(side);
    await breathe();
  }
  return kept;
}

/** Leaves out the largest files until the rest fit. */
function fitting(sides: Side[]): Side[] {
  let bytes = 0;
  const bySize = sides.toSorted((a, b) => a.inode.size - b.inode.size);
  const kept = new Set(bySize.filter(({ inode }) => (bytes += inode.size) <= MAX_BYTES));
  return sides.filter((side) => kept.has(side));
}

/** Keeps the order of each list. */
export async function withinRenameLimit(lost: Side[], gained: Side[]): Promise<[Side[], Side[]]> {
  const isComparable = ({ inode }: Side): boolean => inode.size <= MAX_DIFF_BYTES;
  const [before, after] = [lost.filter(isComparable), gained.filter(isComparable)];
  return [
    fitting(await uncrowded(nearInSize(before, after))),
    fitting(await uncrowded(nearInSize(after, before))),
  ];
}

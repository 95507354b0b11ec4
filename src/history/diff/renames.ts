/** Renames that the inodes do not show: a file that was copied and deleted, or moved and then saved anew. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { isFile } from '../../store/index.js';
import { compareBytes } from '../../system/bytes.js';
import { codeOf } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import { byPath, pairOff, type PathChange, type Side } from './diff.js';
import { pairSimilar } from './lines/compare.js';
import { withinRenameLimit } from './rename-limit.js';

type Pair = [before: Side, after: Side];

const BLOCK_BYTES = 256 << 10;
/** Reading more than this to label a change would make a diff slow. */
const MAX_BYTES = 256 << 20;

async function digestOf({ view, ino, inode }: Side): Promise<string | undefined> {
  const [hash, block] = [createHash('sha256'), Buffer.allocUnsafe(Math.min(inode.size, BLOCK_BYTES))];
  try {
    for (let at = 0; at < inode.size; at += BLOCK_BYTES) {
      hash.update(block.subarray(0, view.readAt(ino, at, block)));
      await breathe();
    }
  } catch (error) {
    if (codeOf(error) === 'STORE_DAMAGED') return undefined;
    throw error;
  }
  return hash.digest('base64');
}

/** Sorted by path, which settles ties. Empty files are all alike, and so none is a rename of another. */
function candidatesOf(sides: Side[]): Side[] {
  return sides
    .filter(({ inode }) => isFile(inode) && inode.size > 0 && inode.size <= MAX_BYTES)
    .sort((a, b) => compareBytes(a.path, b.path));
}

/** Pairs the files that hold the same bytes, those with the same base name first. */
async function pairCopies(lost: Side[], gained: Side[]): Promise<Pair[]> {
  const sizes = [lost, gained].map((sides) => new Set(sides.map(({ inode }) => inode.size)));
  const digests = new Map<Side, string | undefined>();
  for (const side of [...lost, ...gained]) {
    if (sizes.every((set) => set.has(side.inode.size))) digests.set(side, await digestOf(side));
  }
  // Of several lost files, `pairOff` takes the last.
  const [before, after] = [new Set(lost.toReversed()), new Set(gained)];
  return [
    ...pairOff(before, after, (side) => digests.get(side) && digests.get(side) + posix.basename(side.path)),
    ...pairOff(before, after, (side) => digests.get(side)),
  ];
}

async function findRenames(lost: Side[], gained: Side[]): Promise<[copies: Pair[], edited: Pair[]]> {
  if (lost.length === 0 || gained.length === 0) return [[], []];
  const [before, after] = [candidatesOf(lost), candidatesOf(gained)];
  const copies = await pairCopies(before, after);
  const paired = new Set(copies.flat());
  const rest = (sides: Side[]): Side[] => sides.filter((side) => !paired.has(side));
  return [copies, await pairSimilar(...(await withinRenameLimit(rest(before), rest(after))))];
}

/**
 * Pairs removed and added files: exact copies first, then those that are at least half alike, best first. Only
 * regular files with content are paired, and the order of the lists makes no difference.
 */
export async function pairRenamed(lost: Side[], gained: Side[]): Promise<Pair[]> {
  return (await findRenames(lost, gained)).flat();
}

/** Turns each removal and addition that `pairRenamed` would pair into a rename. */
export async function withRenames(changes: PathChange[]): Promise<PathChange[]> {
  const [copies, edited] = await findRenames(
    changes.flatMap(({ before, after }) => (after ? [] : before!)),
    changes.flatMap(({ before, after }) => (before ? [] : after!)),
  );
  const paired = new Set([...copies, ...edited].flat());
  return [
    ...changes.filter(({ before, after }) => !paired.has((before ?? after)!)),
    ...copies.map(([before, after]) => ({ before, after, contentDiffers: false })),
    ...edited.map(([before, after]) => ({ before, after, contentDiffers: true })),
  ].sort(byPath);
}

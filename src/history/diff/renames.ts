import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { isFile } from '../../store/index.js';
import { codeOf } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import { byPath, pairOff, type PathChange, type Side } from './diff.js';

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

/** Turns a removal and an addition of the same bytes into a rename. Empty files are all alike, and stay as they are. */
export async function withCopiesAsRenames(changes: PathChange[]): Promise<PathChange[]> {
  const isCandidate = (side: Side | undefined): side is Side =>
    side !== undefined && isFile(side.inode) && side.inode.size > 0 && side.inode.size <= MAX_BYTES;
  const lost = new Set(changes.map(({ before, after }) => (after ? undefined : before)).filter(isCandidate));
  const gained = new Set(
    changes.map(({ before, after }) => (before ? undefined : after)).filter(isCandidate),
  );
  const sizes = [lost, gained].map((sides) => new Set([...sides].map(({ inode }) => inode.size)));
  const digests = new Map<Side, string | undefined>();
  for (const side of [...lost, ...gained]) {
    if (sizes.every((set) => set.has(side.inode.size))) digests.set(side, await digestOf(side));
  }
  const pairs = [
    ...pairOff(lost, gained, (side) => digests.get(side) && digests.get(side) + posix.basename(side.path)),
    ...pairOff(lost, gained, (side) => digests.get(side)),
  ];
  const paired = new Set(pairs.flat());
  const rest = changes.filter(({ before, after }) => !paired.has((before ?? after)!));
  return [...rest, ...pairs.map(([before, after]) => ({ before, after, contentDiffers: false }))].sort(
    byPath,
  );
}

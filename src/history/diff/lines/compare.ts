import { posix } from 'node:path';
import type { ContentKind } from '../../../api/results/index.js';
import { isDirectory, isFile, isSymlink } from '../../../store/index.js';
import { toBuffer } from '../../../system/bytes.js';
import { tolerating } from '../../../system/errors.js';
import { breathe } from '../../../system/tasks.js';
import { WorkerThread } from '../../../system/worker.js';
import { bytesOf } from '../content.js';
import { type PathChange, type Side, sidesOf } from '../diff.js';
import type { Hunks } from './hunks.js';
import type { Merged, MergeOptions } from './merge.js';
import type { NamedFile } from './similarity.js';
import type { LineFunctions } from './worker.js';

export const MAX_DIFF_BYTES = 10 << 20;
/** A batch is read without a pause, so it must be short. */
const [BATCH_FILES, BATCH_BYTES] = [64, 128 << 10];

export type Lines = Omit<Hunks, 'content'> & { content: ContentKind };

const worker = new WorkerThread<LineFunctions>(new URL('worker.js', import.meta.url));

/** Says when the command that reads these sides has lost its client. */
export function signalOf(sides: (Side | undefined)[]): AbortSignal | undefined {
  return sides.find((side) => side)?.view.requester.signal;
}

function without(content: ContentKind): Lines {
  return { content, added: 0, removed: 0, timedOut: false, body: '', ids: '' };
}

/** In a buffer of its own, since all of a buffer is copied to the worker. */
function copyOf(side: Side | undefined): Uint8Array | undefined {
  return side && new Uint8Array(isSymlink(side.inode) ? toBuffer(side.inode.target) : bytesOf(side));
}

/** The two sides to compare, or the reason that there are no lines. */
function contentOf(change: PathChange): (Uint8Array | undefined)[] | ContentKind {
  const inodes = sidesOf(change).map(({ inode }) => inode);
  if (inodes.some(isDirectory)) return 'directory';
  if (inodes.some((inode) => !isFile(inode) && !isSymlink(inode))) return 'special';
  if (!change.contentDiffers) return 'none';
  if (inodes.some(({ size }) => size > MAX_DIFF_BYTES)) return 'oversized';
  return tolerating(['STORE_DAMAGED'], () => [copyOf(change.before), copyOf(change.after)]) ?? 'damaged';
}

/** Compares the lines of each change's two sides, on another thread. */
export async function linesOfEach(changes: PathChange[], withBody: boolean): Promise<Lines[]> {
  const contents = changes.map(contentOf);
  const pairs = contents.filter((content) => typeof content !== 'string');
  const compared =
    pairs.length > 0
      ? await worker.callUntil(signalOf(sidesOf(changes[0]!)), 'hunksOfEach', pairs, withBody)
      : [];
  return contents.map((content, i) => {
    if (typeof content === 'string') return without(content);
    const hunks = compared.shift()!;
    return sidesOf(changes[i]!).some(({ inode }) => isSymlink(inode))
      ? { ...hunks, content: 'symlink' }
      : hunks;
  });
}

export async function linesOf(change: PathChange, withBody: boolean): Promise<Lines> {
  return (await linesOfEach([change], withBody))[0]!;
}

/** Small files go to the other thread together, since the trip takes longer than comparing one. */
export function* batchesOf(changes: PathChange[]): Generator<PathChange[]> {
  let [batch, bytes] = [[] as PathChange[], 0];
  for (const change of changes) {
    bytes += sidesOf(change).reduce((sum, { inode }) => sum + inode.size, 0);
    if (batch.push(change) < BATCH_FILES && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** As `mergeLines`, on another thread. */
export function mergeOffThread(
  base: Uint8Array,
  ours: Uint8Array,
  theirs: Uint8Array,
  options: MergeOptions,
  signal?: AbortSignal,
): Promise<Merged> {
  return worker.callUntil(signal, 'mergeLines', base, ours, theirs, options);
}

/** As `originsOf`, on another thread. */
export function originsOffThread(before: Side, after: Side): Promise<Int32Array> {
  return worker.callUntil(signalOf([after]), 'originsOf', copyOf(before)!, copyOf(after)!);
}

/** A damaged file counts as empty, and so is like no other. */
async function namedFiles(sides: Side[]): Promise<NamedFile[]> {
  const files: NamedFile[] = [];
  for (const side of sides) {
    const data = tolerating(['STORE_DAMAGED'], () => bytesOf(side)) ?? new Uint8Array();
    files.push({ name: posix.basename(side.path), data });
    await breathe();
  }
  return files;
}

/** Pairs the files that are at least half alike, on another thread. It reads them all. */
export async function pairSimilar(lost: Side[], gained: Side[]): Promise<[before: Side, after: Side][]> {
  if (lost.length === 0 || gained.length === 0) return [];
  const pairs = await worker.callUntil(
    signalOf(lost),
    'similarPairs',
    await namedFiles(lost),
    await namedFiles(gained),
  );
  return pairs.map(([before, after]) => [lost[before]!, gained[after]!]);
}

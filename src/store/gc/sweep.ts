/** Drops the pieces of streams that no version uses any more. */
import { gapsIn, sizeOf } from '../data/ranges.js';
import { isChunk, type Piece } from '../data/streams.js';
import type { Ino } from '../types.js';
import { type Job, sparingDamage } from './job.js';
import { livenessOf } from './liveness.js';
import { bytesOf, dropIfUnused, liveParts, type Move, pack } from './packing.js';

const BATCH_PIECES = 256;
const BATCH_BYTES = 32 << 20;

/** Returns the chunks that hold at most this share of live bytes, and are worth cutting down to those. */
async function sweep(job: Job, ino: Ino, maxShare: number): Promise<Move[]> {
  const { streams, chunks, candidates } = job.state;
  const { ranges, length } = await livenessOf(job, ino);
  const shareOf = (piece: Piece): number => sizeOf(liveParts(ranges, piece)) / piece[1];
  const touched = streams.piecesOver(ino, gapsIn(ranges, length));
  const dead = touched.filter((piece) => shareOf(piece) === 0);
  const thin = touched.filter(
    (piece) =>
      isChunk(piece) && !chunks.isAbsent(piece[2]) && shareOf(piece) > 0 && shareOf(piece) <= maxShare,
  );
  // Work that takes several batches stays a candidate, in case of a crash. The next run finds it done.
  if (dead.length <= BATCH_PIECES) candidates.done('stream', ino);
  for (const [i, batch] of inBatches(dead).entries()) {
    if (i > 0) await job.pace();
    streams.replace(ino, batch, []);
  }
  dropIfUnused(job, ino);
  return inBatches(thin).map((pieces) => ({ ino, pieces, live: ranges }));
}

function inBatches(pieces: Piece[]): Piece[][] {
  const count = Math.ceil(pieces.length / BATCH_PIECES);
  return Array.from({ length: count }, (_, i) => pieces.slice(i * BATCH_PIECES, (i + 1) * BATCH_PIECES));
}

/** An exhaustive sweep looks at every stream, and leaves no chunk with a dead byte. */
export async function sweepStreams(job: Job, exhaustive: boolean): Promise<void> {
  const { streams, candidates } = job.state;
  const maxShare = exhaustive ? 1 : 0.5;
  let [moves, bytes] = [[] as Move[], 0];
  for await (const inos of exhaustive ? streams.inos() : candidates.list('stream')) {
    for (const ino of inos) {
      for (const move of (await sparingDamage(job, () => sweep(job, ino, maxShare))) ?? []) {
        moves.push(move);
        if ((bytes += bytesOf(move)) < BATCH_BYTES) continue;
        await pack(job, moves);
        [moves, bytes] = [[], 0];
      }
    }
  }
  await pack(job, moves);
}

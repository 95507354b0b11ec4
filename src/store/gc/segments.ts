/** Moves the live data of finished journal segments into packs. */
import { segmentOf } from '../journal/frames.js';
import type { Ino } from '../types.js';
import { type Job, sparingDamage } from './job.js';
import { livenessOf } from './liveness.js';
import { bytesOf, type Move, pack } from './packing.js';

/** Bounds the memory that packing a segment of small files takes. */
const FILES_PER_PACK = 4096;

export function finishedSegments({ engine: { journal }, emptied }: Job): number[] {
  return journal.segments().filter((segment) => segment < segmentOf(journal.end) && !emptied.has(segment));
}

/** Says whether the segment is now unused. It is left alone if more than `maxLiveBytes` of it are live. */
export async function emptySegment(job: Job, segment: number, maxLiveBytes = Infinity): Promise<boolean> {
  const inos = await job.state.streams.inodesIn(segment);
  // Each file is looked at once, so a large cache would only hold what is finished with.
  const restore = inos.length > FILES_PER_PACK ? job.engine.database.resizeCaches('narrow') : undefined;
  return moveOut(job, segment, inos, maxLiveBytes).finally(restore);
}

async function moveOut(job: Job, segment: number, inos: Ino[], maxLiveBytes: number): Promise<boolean> {
  const { streams } = job.state;
  const moves: Move[] = [];
  const packMoves = async (): Promise<void> => {
    for (const ino of await pack(job, moves.splice(0))) streams.unlist(segment, ino);
  };
  let liveBytes = 0;
  for (const ino of inos) {
    const move = await sparingDamage(job, async () => {
      // From here on, what is overwritten is swept again later.
      streams.expectChunks(ino);
      const { ranges } = await livenessOf(job, ino);
      return { ino, pieces: streams.piecesIn(segment, ino), live: ranges };
    });
    if (move) moves.push(move);
    if (move && (liveBytes += bytesOf(move)) > maxLiveBytes) return false;
    if (maxLiveBytes === Infinity && moves.length === FILES_PER_PACK) await packMoves();
  }
  await packMoves();
  // A revert may have cloned one of its pieces meanwhile.
  return (await streams.inodesIn(segment)).length === 0;
}

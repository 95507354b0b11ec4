import fs from 'node:fs';
import { syncPath } from '../../system/durable.js';
import { startOf } from '../data/extents.js';
import { packWorker } from '../data/pack-thread.js';
import type { ChunkId, Written } from '../data/pack.js';
import { clip, type Range, sizeOf, union } from '../data/ranges.js';
import type { Piece } from '../data/streams.js';
import type { Cut } from '../data/worker.js';
import type { Ino } from '../types.js';
import { type Job, sparingDamage } from './job.js';

/** Pieces of one stream that are to give way to chunks of their live parts. */
export interface Move {
  ino: Ino;
  pieces: Piece[];
  live: Range[];
}

/** A stretch of a stream, and where it is in the buffer that the worker shares. */
interface Run {
  address: number;
  range: Range;
}

/** What the index and the pack's table of contents may need besides the data. */
const MARGIN_BYTES = 2 << 20;

export function liveParts(live: Range[], piece: Piece): Range[] {
  return clip(live, startOf(piece), piece[0]);
}

export function bytesOf({ pieces, live }: Move): number {
  return pieces.reduce((sum, piece) => sum + sizeOf(liveParts(live, piece)), 0);
}

/** Where packs go, or undefined if there is no room for this many bytes. */
export function roomFor({ state: { chunks }, engine, warnings }: Job, bytes: number): string | undefined {
  if (engine.space.free < bytes + MARGIN_BYTES)
    return void warnings.add('the disk is too full to pack everything; delete something, then run it again');
  if (fs.mkdirSync(chunks.directory, { recursive: true, mode: 0o700 })) syncPath(engine.directory);
  return chunks.directory;
}

/** Enters the pack that was just written into the index. */
export async function register(job: Job, { name, listings }: Written): Promise<void> {
  const { chunks } = job.state;
  await job.pace();
  const pack = chunks.addPack(
    name,
    listings.reduce((sum, listing) => sum + listing[2], 0),
  );
  for (const listing of listings) {
    chunks.place(pack, listing);
    await job.pace();
  }
}

/** Copies the live parts of streams into one buffer. A piece that is damaged stays where it is. */
class PackInput {
  readonly shared: SharedArrayBuffer;
  #used = 0;

  constructor(
    private readonly job: Job,
    bytes: number,
  ) {
    this.shared = new SharedArrayBuffer(bytes);
  }

  async add({ ino, pieces, live }: Move): Promise<{ pieces: Piece[]; runs: Run[] }> {
    const [read, parts, start] = [[] as Piece[], [] as Range[], this.#used];
    for (const piece of pieces) {
      await this.job.pace();
      const wanted = liveParts(live, piece);
      if (!(await sparingDamage(this.job, () => this.#read(ino, wanted)))) continue;
      read.push(piece);
      for (const part of wanted) parts.push(part);
    }
    let at = start;
    return {
      pieces: read,
      runs: union(parts).map(([from, to]) => ({ address: from, range: [at, (at += to - from)] })),
    };
  }

  #read(ino: Ino, parts: Range[]): true {
    let at = this.#used;
    for (const [from, to] of parts) {
      this.job.state.streams.read(ino, from, Buffer.from(this.shared, at, to - from));
      at += to - from;
    }
    this.#used = at;
    return true;
  }
}

/** Writes the chunks that the store lacks as a new pack. Says whether it now has them all. */
async function storeChunks(job: Job, shared: SharedArrayBuffer, cuts: Cut[]): Promise<boolean> {
  const { chunks } = job.state;
  const wanted = new Map<ChunkId, Cut>();
  for (const cut of new Map(cuts.map((cut) => [cut[0], cut])).values()) {
    if (!chunks.hasIntact(cut[0])) wanted.set(cut[0], cut);
    await job.pace();
  }
  if (wanted.size === 0) return true;
  const directory = roomFor(
    job,
    [...wanted.values()].reduce((sum, cut) => sum + cut[2], 0),
  );
  if (!directory) return false;
  await register(job, await packWorker.call('write', directory, shared, [...wanted.values()]));
  return true;
}

/** Carries out the moves, whose pieces are in order. Returns the inodes that kept none of those pieces. */
export async function pack(job: Job, moves: Move[]): Promise<Set<Ino>> {
  const input = new PackInput(
    job,
    moves.reduce((sum, move) => sum + bytesOf(move), 0),
  );
  const gathered = [];
  for (const move of moves) gathered.push({ move, ...(await input.add(move)) });
  const ranges = gathered.flatMap(({ runs }) => runs.map(({ range }) => range));
  const cuts = ranges.length > 0 ? await packWorker.call('cut', input.shared, ranges) : [];
  const finished = new Set<Ino>();
  if (!(await storeChunks(job, input.shared, cuts.flat()))) return finished;
  let next = 0;
  for (const { move, pieces, runs } of gathered) {
    await job.pace();
    const packed = runs.flatMap(({ address, range }) =>
      cuts[next++]!.map(([id, offset, length]): Piece => [address + offset - range[0] + length, length, id]),
    );
    const replaced = await sparingDamage(job, () => job.state.streams.replace(move.ino, pieces, packed));
    if (replaced && pieces.length === move.pieces.length) finished.add(move.ino);
    if (replaced) dropIfUnused(job, move.ino);
  }
  return finished;
}

export function dropIfUnused({ state }: Job, ino: Ino): void {
  if (state.inodes.epochsOf(ino).length === 0) state.streams.dropIfEmpty(ino);
}

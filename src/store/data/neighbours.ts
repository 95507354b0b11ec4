import { tolerating } from '../../system/errors.js';
import type { Chunk } from '../index/layout.js';
import { type ChunkId, readListings } from './pack.js';

export type Place = Omit<Chunk, 'uses'>;

/** This many chunks in a row, each where the last ended, are taken for a large file that is being read through. */
const RUN = 8;
/** Some 2,500 chunks, which take a few milliseconds to read. A pack of small files has far more. */
const MAX_TABLE_BYTES = 128 << 10;

/** The table of contents of the pack that is being read through. It finds a chunk ten times as fast as the index, where neighbours lie far apart. */
export class Neighbours {
  #pack: number | undefined;
  #places = new Map<ChunkId, Place>();
  #last: Place | undefined;
  #run = 0;

  constructor(private readonly pathOf: (pack: number) => string) {}

  find(id: ChunkId): Place | undefined {
    return this.#places.get(id);
  }

  /** Notes a chunk that the index had to find, and returns it. */
  after(chunk: Place): Place {
    const [last, { pack, offset }] = [this.#last, chunk];
    this.#run = last?.pack === pack && last.offset + last.stored === offset ? this.#run + 1 : 0;
    this.#last = chunk;
    if (this.#run === RUN && pack !== this.#pack) this.#load(pack);
    return chunk;
  }

  /** Call it when a chunk leaves a pack. */
  forget(pack: number | undefined): void {
    if (pack === this.#pack) [this.#pack, this.#places] = [undefined, new Map<ChunkId, Place>()];
  }

  #load(pack: number): void {
    const listings = tolerating(['STORE_DAMAGED'], () => readListings(this.pathOf(pack), MAX_TABLE_BYTES));
    [this.#pack, this.#places] = [pack, new Map<ChunkId, Place>()];
    for (const [id, offset, stored, length, codec, checksum] of listings ?? [])
      this.#places.set(id, { pack, offset, stored, length, codec, checksum });
  }
}

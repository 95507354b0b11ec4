import { tolerating } from '../../system/errors.js';
import type { Chunk } from '../index/layout.js';
import { type ChunkId, readListings } from './pack.js';

export type Place = Omit<Chunk, 'uses'>;

/** This many chunks in a row, each where the last ended, are taken for a large file that is being read through. */
const RUN = 8;
/** Some 2,500 chunks, which take a few milliseconds to read. A pack of small files has far more. */
export const MAX_TABLE_BYTES = 128 << 10;
const MAX_TABLES = 4;

/** The tables of contents of the packs that are being read through. In the index, a pack's chunks lie far apart. */
export class OpenTables {
  /** The newest first. */
  #tables: { pack: number; places: Map<ChunkId, Place> }[] = [];
  #last: Place | undefined;
  #run = 0;

  constructor(private readonly pathOf: (pack: number) => string) {}

  find(id: ChunkId): Place | undefined {
    for (const { places } of this.#tables) {
      const place = places.get(id);
      if (place) return place;
    }
    return undefined;
  }

  /** Notes a chunk that the index had to find, and returns it. */
  after(chunk: Place): Place {
    const [last, { pack, offset }] = [this.#last, chunk];
    this.#run = last?.pack === pack && last.offset + last.stored === offset ? this.#run + 1 : 0;
    this.#last = chunk;
    if (this.#run === RUN && !this.#tables.some((table) => table.pack === pack)) this.#open(pack);
    return chunk;
  }

  /** Call it when a chunk leaves a pack. */
  close(pack: number | undefined): void {
    this.#tables = this.#tables.filter((table) => table.pack !== pack);
  }

  #open(pack: number): void {
    const places = new Map<ChunkId, Place>();
    const listings = tolerating(['STORE_DAMAGED', 'EIO', 'EMFILE'], () =>
      readListings(this.pathOf(pack), MAX_TABLE_BYTES),
    );
    for (const [id, offset, stored, length, codec, checksum] of listings ?? [])
      places.set(id, { pack, offset, stored, length, codec, checksum });
    this.#tables = [{ pack, places }, ...this.#tables].slice(0, MAX_TABLES);
  }
}

import { tolerating } from '../../system/errors.js';
import type { Chunk } from '../index/layout.js';
import { type ChunkId, readListings } from './pack.js';

export type Place = Omit<Chunk, 'uses'>;

/** This many chunks in a row, each where the last ended, are taken for a large file that is being read through. */
const RUN = 8;
/** Some 2,500 chunks, which take a few milliseconds to read. A pack of small files has far more. */
const MAX_TABLE_BYTES = 128 << 10;
const MAX_TABLES = 4;

/** The tables of contents of the packs that are being read through. In the index, a pack's chunks lie far apart. */
export class OpenTables {
  /** By pack, the oldest first. */
  readonly #tables = new Map<number, Map<ChunkId, Place>>();
  #last: Place | undefined;
  #run = 0;

  constructor(private readonly pathOf: (pack: number) => string) {}

  find(id: ChunkId): Place | undefined {
    for (const table of this.#tables.values()) if (table.has(id)) return table.get(id);
    return undefined;
  }

  /** Notes a chunk that the index had to find, and returns it. */
  after(chunk: Place): Place {
    const [last, { pack, offset }] = [this.#last, chunk];
    this.#run = last?.pack === pack && last.offset + last.stored === offset ? this.#run + 1 : 0;
    this.#last = chunk;
    if (this.#run === RUN && !this.#tables.has(pack)) this.#open(pack);
    return chunk;
  }

  /** Call it when a chunk leaves a pack. */
  close(pack: number | undefined): void {
    this.#tables.delete(pack!);
  }

  #open(pack: number): void {
    const table = new Map<ChunkId, Place>();
    const listings = tolerating(['STORE_DAMAGED', 'EIO', 'EMFILE'], () =>
      readListings(this.pathOf(pack), MAX_TABLE_BYTES),
    );
    for (const [id, offset, stored, length, codec, checksum] of listings ?? [])
      table.set(id, { pack, offset, stored, length, codec, checksum });
    if (this.#tables.set(pack, table).size > MAX_TABLES) this.close(this.#tables.keys().next().value);
  }
}

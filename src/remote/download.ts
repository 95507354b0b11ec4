/** Which chunks to fetch together, and writing them as a pack of the store. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { type ChunkId, hash, writePack, type Written } from '../store/chunking.js';
import { placesIn } from './pack-index.js';
import type { Packs } from './packs.js';

/** What a read waits for, and what follows it at the first, the second and each later miss in one pack. */
const [NEAR_BYTES, AHEAD_BYTES] = [256 << 10, [0, 1 << 20, Infinity]];

export class Downloads {
  readonly #misses = new Map<string, number>();

  constructor(private readonly packs: Packs) {}

  /** One list for each pack. Those that the remote lacks are left out. */
  async plan(ids: ChunkId[]): Promise<ChunkId[][]> {
    if (ids.some((id) => !this.packs.index.find(id))) await this.packs.refresh();
    const byPack = new Map<string, ChunkId[]>();
    for (const id of ids) {
      const name = this.packs.index.find(id)?.pack.name;
      if (name && !byPack.get(name)?.push(id)) byPack.set(name, [id]);
    }
    return [...byPack.values()];
  }

  /** A pack has its files in the order of their paths, so neighbours there are likely to be read next. */
  async around(id: ChunkId): Promise<{ near: ChunkId[]; ahead: ChunkId[] }> {
    const { pack, offset } = (await this.packs.locate([id]))[0]!;
    const misses = this.#misses.get(pack.name) ?? 0;
    this.#misses.set(pack.name, misses + 1);
    const [places, reach] = [placesIn(pack), AHEAD_BYTES[Math.min(misses, AHEAD_BYTES.length - 1)]!];
    const within = (start: number, end: number): ChunkId[] =>
      places.flatMap((one) => (one.offset >= start && one.offset < end ? one.id : []));
    const end = offset + NEAR_BYTES;
    return {
      near: within(offset, end),
      ahead: [...within(end, end + reach), ...within(0, reach === Infinity ? offset : 0)],
    };
  }

  /** The name is new even if the chunks are not, since collection may be about to remove an earlier pack of them. */
  async write(ids: ChunkId[], directory: string): Promise<Written> {
    const chunks = await this.packs.stored(ids);
    fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
    return writePack(directory, chunks, (table) => hash(Buffer.concat([table, randomBytes(16)])));
  }
}

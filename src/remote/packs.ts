import { crc32 } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { type ChunkId, contentOf, idOf, MAX_CHUNK_BYTES, type StoredChunk } from '../store/chunking.js';
import { codeOf, messageOf, tolerating } from '../system/errors.js';
import { inParallel, SharedTask } from '../system/tasks.js';
import { type Listed, remoteDamaged } from './backend.js';
import { sealedLength, sealedRange } from './cipher.js';
import {
  MAX_PACK_CHUNKS,
  PackIndex,
  type Place,
  placeAt,
  placesIn,
  type RemotePack,
  ROW_BYTES,
} from './pack-index.js';
import { readTables } from './tables.js';
import type { Vault } from './vault.js';

export const REQUESTS_AT_ONCE = 24;
/** Fetching a gap of up to this size costs less than another request. */
const GAP_BYTES = 512 << 10;
const CACHED_BYTES = 24 << 20;
/** A prune may move a chunk while it is being looked for. */
const ATTEMPTS = 4;

/** For each note that a prune has left, the packs that it is about to delete. */
export async function readCondemned(vault: Vault): Promise<Map<string, string[]>> {
  const notes = await inParallel(await vault.list('condemned'), REQUESTS_AT_ONCE, async ({ name }) => {
    return [name, (await vault.getValue(name, z.array(z.string()))) ?? []] as const;
  });
  return new Map(notes);
}

/** Neighbours in one pack, which one request can fetch. */
function runsOf(places: Place[]): Place[][] {
  const runs: Place[][] = [];
  for (const place of places.toSorted(
    (a, b) => Number(a.pack.name > b.pack.name) - Number(a.pack.name < b.pack.name) || a.offset - b.offset,
  )) {
    const last = runs.at(-1)?.at(-1);
    if (last?.pack === place.pack && place.offset - last.offset - last.stored <= GAP_BYTES)
      runs.at(-1)!.push(place);
    else runs.push([place]);
  }
  return runs;
}

/** A table may come from a copy, and so say nothing of the pack. Of one that is cut short, the chunks before the cut count. */
function withinItsSize(pack: RemotePack): RemotePack {
  const last = placeAt(pack, pack.table.length / ROW_BYTES - 1);
  if (sealedLength(last.offset + last.stored) <= pack.size) return pack;
  const left = placesIn(pack).filter(
    ({ offset, stored }) => sealedRange([offset, offset + stored])[1] <= pack.size,
  );
  return { ...pack, table: pack.table.subarray(0, left.length * ROW_BYTES), isCut: true };
}

function checked({ id, length, codec, pack }: Place, bytes: Buffer): [StoredChunk, content: Uint8Array] {
  const read = (): Uint8Array => contentOf({ id, bytes, length, codec });
  const content =
    length <= MAX_CHUNK_BYTES &&
    codec <= 1 &&
    tolerating(['Z_DATA_ERROR', 'Z_BUF_ERROR', 'ERR_BUFFER_TOO_LARGE'], read);
  if (content && content.length === length && idOf(content) === id)
    return [{ id, bytes, length, codec, checksum: crc32(bytes) }, content];
  throw remoteDamaged(`a chunk of ${pack.name} does not match its hash`);
}

/** The chunks that a remote has, as of the last `refresh`. Whatever it gives has been checked against its hash. */
export class Packs {
  index = new PackIndex([]);
  condemned = new Set<string>();
  /** The packs that could not be read, in words. */
  problems: string[] = [];
  readonly #refresh = new SharedTask(() => this.#read());
  readonly #metadata = new LRUCache<string, Buffer>({
    maxSize: CACHED_BYTES,
    sizeCalculation: ({ length }) => length,
  });

  constructor(private readonly vault: Vault) {}

  refresh(): Promise<void> {
    return this.#refresh.run();
  }

  /** Where it is, if that is in a pack that will stay. */
  findSafe(id: ChunkId): Place | undefined {
    const place = this.index.find(id);
    return place && !this.condemned.has(place.pack.name) ? place : undefined;
  }

  async locate(ids: ChunkId[]): Promise<Place[]> {
    for (let attempt = 1; ; attempt++) {
      const places = ids.flatMap((id) => this.index.find(id) ?? []);
      if (places.length === ids.length) return places;
      if (attempt === ATTEMPTS)
        throw remoteDamaged(this.problems[0] ?? 'the remote lacks some data of a checkpoint');
      await this.refresh();
    }
  }

  /** In no promised order. */
  async stored(ids: ChunkId[]): Promise<StoredChunk[]> {
    const chunks: StoredChunk[] = [];
    await this.#visit(ids, (chunk) => chunks.push(chunk));
    return chunks;
  }

  /** Their contents, one after another. */
  async content(ids: ChunkId[]): Promise<Buffer> {
    const contents = new Map<ChunkId, Uint8Array>();
    await this.#visit([...new Set(ids)], ({ id }, content) => contents.set(id, content));
    return Buffer.concat(ids.map((id) => contents.get(id)!));
  }

  /** Says whether the pack is still there. */
  async readRun(
    run: Place[],
    visit: (chunk: StoredChunk, content: Uint8Array) => unknown,
    isCached = run[0]!.pack.isMetadata,
  ): Promise<boolean> {
    const [{ pack, offset }, last] = [run[0]!, run.at(-1)!];
    const start = isCached ? 0 : offset;
    const data = await (isCached
      ? this.#whole(pack.name)
      : this.vault.get(pack.name, [start, last.offset + last.stored]));
    for (const place of data ? run : [])
      visit(...checked(place, data!.subarray(place.offset - start, place.offset - start + place.stored)));
    return data !== undefined;
  }

  async #visit(ids: ChunkId[], visit: (chunk: StoredChunk, content: Uint8Array) => unknown): Promise<void> {
    for (let [left, attempt] = [ids, 1]; left.length > 0; attempt++) {
      const moved = await inParallel(runsOf(await this.locate(left)), 8, async (run) =>
        (await this.readRun(run, visit)) ? [] : run,
      );
      left = moved.flat().map(({ id }) => id);
      if (left.length > 0 && attempt === ATTEMPTS)
        throw remoteDamaged(`${moved.flat()[0]!.pack.name} is listed, but missing`);
      if (left.length > 0) await this.refresh();
    }
  }

  async #whole(name: string): Promise<Buffer | undefined> {
    const data = this.#metadata.get(name) ?? (await this.vault.getCached(name));
    this.#metadata.set(name, data);
    return data;
  }

  /** The notes come first: a prune removes its note only after its packs. */
  async #read(): Promise<void> {
    const condemned = new Set([...(await readCondemned(this.vault)).values()].flat());
    const whole = this.index.packs.filter(({ isCut }) => !isCut);
    const [known, problems] = [new Map(whole.map((pack) => [pack.name, pack])), [] as string[]];
    const all = await this.vault.list('packs');
    // This says so if the whole remote has gone, as an unplugged disk has.
    if (all.length === 0 && this.index.packs.length > 0) await this.vault.unlock();
    const lacking = all.filter(
      ({ name }) => name.includes('-data-') && !known.has(name) && !this.vault.isCached(name),
    );
    const tables = await readTables(this.vault, all, lacking.length);
    const packs = await inParallel(all, REQUESTS_AT_ONCE, async (listed) => {
      const pack = known.get(listed.name);
      if (pack?.size === listed.size) return pack;
      return this.#load(listed, tables).catch((error: unknown) => {
        if (codeOf(error) !== 'REMOTE_DAMAGED') throw error;
        problems.push(messageOf(error));
        return [];
      });
    });
    for (const { name, isCut } of packs.flat())
      if (isCut) problems.push(`${name} is damaged: it is cut short`);
    const isCondemned = ({ name }: RemotePack): number => Number(condemned.has(name));
    this.index = new PackIndex(packs.flat().sort((a, b) => isCondemned(a) - isCondemned(b)));
    [this.condemned, this.problems] = [condemned, problems];
  }

  /** Its name ends with its kind and the number of its chunks. */
  async #load(listed: Listed, tables: Map<string, Uint8Array>): Promise<RemotePack | []> {
    const [, kind, count] = /-(data|meta)-([1-9]\d{0,3})$/.exec(listed.name) ?? [];
    if (!kind || Number(count) > MAX_PACK_CHUNKS) return [];
    const [isMetadata, length] = [kind === 'meta', Number(count) * ROW_BYTES];
    const start = isMetadata
      ? await this.#whole(listed.name)
      : (tables.get(listed.name) ?? (await this.vault.getCached(listed.name, [0, length])));
    if (start && start.length < length) throw remoteDamaged(`${listed.name} is damaged`);
    return start
      ? withinItsSize({ ...listed, isMetadata, table: Buffer.from(start.subarray(0, length)) })
      : [];
  }
}

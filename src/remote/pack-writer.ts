import {
  type ChunkId,
  idOf,
  MAX_CHUNK_BYTES,
  nextCut,
  type StoredChunk,
  toStore,
} from '../store/chunking.js';
import type { ChunkAt } from '../store/index.js';
import { MAX_PACK_CHUNKS, tableOf } from './pack-index.js';
import type { Packs } from './packs.js';
import { type NamedTable, writeTables } from './tables.js';
import type { Vault } from './vault.js';

export type PackKind = 'data' | 'meta';

const PACK_BYTES = 8 << 20;
const UPLOADS_AT_ONCE = 3;

/** Uploads the chunks that a remote lacks. Each pack is of use by itself, so the next push goes on where this one was stopped. */
export class PackWriter {
  /** The packs that it has written, or that it relies on. */
  readonly used = new Set<string>();
  readonly #added = new Set<ChunkId>();
  readonly #open = {
    data: { chunks: [] as StoredChunk[], bytes: 0 },
    meta: { chunks: [] as StoredChunk[], bytes: 0 },
  };
  readonly #uploads = new Set<Promise<void>>();
  /** Of the data packs that it has written. */
  readonly #tables: NamedTable[] = [];

  constructor(
    private readonly vault: Vault,
    private readonly packs: Packs,
  ) {}

  hasAdded(id: ChunkId): boolean {
    return this.#added.has(id);
  }

  /** If this is true, the caller must `add` it. */
  takes(id: ChunkId): boolean {
    if (this.#added.has(id)) return false;
    const place = this.packs.findSafe(id);
    if (place) this.used.add(place.pack.name);
    else this.#added.add(id);
    return !place;
  }

  add(kind: PackKind, chunk: StoredChunk): void {
    const open = this.#open[kind];
    open.bytes += chunk.bytes.length;
    if (open.chunks.push(chunk) === MAX_PACK_CHUNKS || open.bytes >= PACK_BYTES) this.#upload(kind);
  }

  /** Cuts data into chunks, and adds their places to `into`. Unless it `isLast`, it returns an end that more data may continue. */
  cut(kind: PackKind, data: Uint8Array, offset: number, into: ChunkAt[], isLast = true): Uint8Array {
    let at = 0;
    while (data.length - at >= (isLast ? 1 : MAX_CHUNK_BYTES)) {
      const content = data.subarray(at, at + nextCut(data.subarray(at)));
      const id = idOf(content);
      if (this.takes(id)) this.add(kind, toStore(id, content));
      into.push([offset + at, content.length, id]);
      at += content.length;
    }
    return data.subarray(at);
  }

  /** Await this now and then, so that memory stays bounded. */
  async drain(): Promise<void> {
    while (this.#uploads.size >= UPLOADS_AT_ONCE) await Promise.race(this.#uploads);
  }

  async flush(): Promise<void> {
    for (const kind of ['data', 'meta'] as const) if (this.#open[kind].chunks.length > 0) this.#upload(kind);
    await Promise.all(this.#uploads);
  }

  /** Call it after the last `flush`. */
  copyTables(): Promise<void> {
    return writeTables(this.vault, this.#tables.splice(0));
  }

  /** One that fails stays among the uploads, and so fails the next wait. */
  #upload(kind: PackKind): void {
    const { chunks } = this.#open[kind];
    this.#open[kind] = { chunks: [], bytes: 0 };
    const table = tableOf(chunks);
    const content = Buffer.concat([table, ...chunks.map(({ bytes }) => bytes)]);
    const kept = [0, (kind === 'meta' ? content : table).length] as const;
    const upload: Promise<void> = this.vault
      .put('packs', [kind, String(chunks.length)], content, kept)
      .then((name) => {
        this.used.add(name);
        if (kind === 'data') this.#tables.push([name, table]);
        this.#uploads.delete(upload);
      });
    this.#uploads.add(upload);
    upload.catch(() => {});
  }
}

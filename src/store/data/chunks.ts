import fs from 'node:fs';
import { basename, join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import { crc32 } from '@node-rs/crc32';
import { tolerating } from '../../system/errors.js';
import { hex } from '../encoding.js';
import { damaged, NotFetched } from '../errors.js';
import type { Database } from '../index/database.js';
import { type Chunk, type Counters, layouts, type Pack } from '../index/layout.js';
import type { Table } from '../index/table.js';
import { OpenFiles } from '../open-files.js';
import { MAX_CHUNK_BYTES } from './chunker.js';
import { startOf } from './extents.js';
import { OpenTables, type Place } from './open-tables.js';
import { type ChunkId, Codec, type Listing, type StoredChunk } from './pack.js';
import type { Spot } from './read-ahead.js';

export type ChunkPiece = readonly [end: number, length: number, chunk: ChunkId];

export type PackId = number;
/** In place of the pack of a chunk that is still on a remote. */
export const ABSENT: PackId = 0;

export function packPath(directory: string, id: PackId, { name = `${hex(id)}.pack` }: Pack): string {
  return join(directory, name);
}

/**
 * Where each chunk is, and how many pieces of streams use it. A chunk that none uses keeps its record
 * until its pack is rewritten, so it can be taken into use again.
 */
export class Chunks {
  readonly files = new OpenFiles((pack) => this.pathOf(pack));
  readonly packs: Table<PackId, Pack>;
  readonly #chunks: Table<ChunkId, Chunk>;
  readonly #scratch = Buffer.allocUnsafeSlow(MAX_CHUNK_BYTES);
  readonly #tables = new OpenTables((pack) => this.pathOf(pack));
  /** One read often begins in the chunk in which the last one ended. */
  #last: [ChunkId, Buffer] | undefined;

  constructor(
    database: Database,
    private readonly counters: Counters,
    readonly directory: string,
  ) {
    this.packs = database.table(layouts.packs);
    this.#chunks = database.table(layouts.chunks);
  }

  pathOf(pack: PackId): string {
    const record = this.packs.get(pack);
    if (!record) throw damaged(`the index lacks pack ${hex(pack)}`);
    return packPath(this.directory, pack, record);
  }

  /** The files that no pack's record names: those that collection has finished with, and what a crash left. */
  async unnamedFiles(): Promise<string[]> {
    // The files come first, since a fetched pack may arrive meanwhile.
    const names = tolerating(['ENOENT'], () => fs.readdirSync(this.directory)) ?? [];
    const named = new Set((await this.packs.all()).map(([id, pack]) => packPath(this.directory, id, pack)));
    return names.map((name) => join(this.directory, name)).filter((path) => !named.has(path));
  }

  find(id: ChunkId): Chunk | undefined {
    return this.#chunks.get(id);
  }

  get(id: ChunkId): Chunk {
    const chunk = this.find(id);
    if (!chunk) throw damaged(`the index lacks chunk ${id}`);
    return chunk;
  }

  spotOf(id: ChunkId): Spot | undefined {
    const { pack, offset } = this.get(id);
    return pack === ABSENT ? undefined : [this.pathOf(pack), offset];
  }

  /** Every chunk that has a record, in batches. */
  ids(): AsyncIterable<ChunkId[]> {
    return this.#chunks.keys();
  }

  /** Fills `target` from `skip` on. Throws rather than give a byte that fails its checksum. */
  read(id: ChunkId, skip: number, target: Buffer): void {
    if (this.#last?.[0] === id) return void this.#last[1].copy(target, 0, skip);
    const listed = this.#tables.find(id);
    // The index may know of a sound copy elsewhere.
    if (listed && tolerating(['STORE_DAMAGED'], () => this.#readFrom(listed, id, skip, target))) return;
    this.#readFrom(this.#tables.after(this.#present(id)), id, skip, target);
  }

  /** Fills `target` with these consecutive pieces of a stream, checked as by `read`. */
  readAll(wanted: readonly ChunkPiece[], target: Buffer): void {
    const start = startOf(wanted[0]!);
    for (let next = 0; next < wanted.length;) {
      const piece = wanted[next]!;
      const rest = target.subarray(startOf(piece) - start);
      const sound = this.#readRow(this.#rowFrom(wanted, next), rest);
      if (sound === 0) this.read(piece[2], 0, rest.subarray(0, piece[1]));
      next += sound || 1;
    }
  }

  /** Whether the store has this chunk undamaged, so that another copy can be dropped. */
  hasIntact(id: ChunkId): boolean {
    return (
      tolerating(['STORE_DAMAGED'], () => this.find(id)?.pack && this.#readStored(this.get(id))) instanceof
      Buffer
    );
  }

  isAbsent(id: ChunkId): boolean {
    return this.find(id)?.pack === ABSENT;
  }

  /** Records that a remote has this chunk, unless the store does. It must be used in the same tick. */
  expect(id: ChunkId, length: number): void {
    if (!this.find(id)) this.place(ABSENT, [id, 0, 0, length, Codec.none, 0]);
  }

  stored(id: ChunkId): StoredChunk {
    const chunk = this.#present(id);
    const { length, codec, checksum } = chunk;
    return {
      id,
      bytes: this.#readStored(chunk, Buffer.allocUnsafeSlow(chunk.stored)),
      length,
      codec,
      checksum,
    };
  }

  /** The file must be on the disk. */
  addPack(name: string, held: number): PackId {
    this.packs.put(this.counters.nextPack, { name, held, used: 0 });
    return this.counters.nextPack++;
  }

  /** Records a new chunk, or a known one's new place. */
  place(pack: PackId, [id, offset, stored, length, codec, checksum]: Listing): void {
    const old = this.find(id);
    if (old?.pack) this.#tables.close(old.pack);
    const chunk = { pack, offset, stored, length, codec, checksum, uses: old?.uses ?? 0 };
    if (old?.uses) this.#account(old, -1);
    if (old?.uses) this.#account(chunk, 1);
    this.#chunks.put(id, chunk);
  }

  use(id: ChunkId, change: 1 | -1): void {
    const chunk = this.get(id);
    chunk.uses += change;
    this.counters.referencedBytes += change * chunk.length;
    if (chunk.uses === (change > 0 ? 1 : 0)) this.#account(chunk, change);
    if (chunk.uses === 0 && chunk.pack === ABSENT) this.#chunks.delete(id);
    else this.#chunks.put(id, chunk);
  }

  /** Makes the next read go to the disk. */
  dropCache(): void {
    this.#last = undefined;
  }

  forget(id: ChunkId): void {
    this.#tables.close(this.find(id)?.pack);
    this.#chunks.delete(id);
    this.dropCache();
  }

  #present(id: ChunkId): Chunk {
    const chunk = this.get(id);
    if (chunk.pack === ABSENT) throw new NotFetched(id);
    return chunk;
  }

  #account({ pack, stored, length }: Chunk, sign: number): void {
    if (pack === ABSENT)
      return void (this.counters.absentBytes = (this.counters.absentBytes ?? 0) + sign * length);
    const record = this.packs.get(pack);
    if (record) this.packs.put(pack, { ...record, used: record.used + sign * stored });
    this.counters.uniqueBytes += sign * length;
    this.counters.storedBytes += sign * stored;
  }

  /** The chunks from `first` on that an open table shows to lie one after the other, uncompressed. */
  #rowFrom(wanted: readonly ChunkPiece[], first: number): Place[] {
    const row: Place[] = [];
    for (let at = first; at < wanted.length; at++) {
      const [place, last] = [this.#tables.find(wanted[at]![2]), row.at(-1)];
      if (place?.codec !== Codec.none || place.stored !== wanted[at]![1]) break;
      if (last && (place.pack !== last.pack || place.offset !== last.offset + last.stored)) break;
      row.push(place);
    }
    return row;
  }

  /** Reads them in one call, and returns how many come before the first that is damaged. */
  #readRow(row: Place[], target: Buffer): number {
    if (row.length === 0) return 0;
    const [{ pack, offset: start }, last] = [row[0]!, row.at(-1)!];
    const data = target.subarray(0, last.offset + last.stored - start);
    if (!tolerating(['ENOENT', 'STORE_DAMAGED'], () => this.files.read(pack, start, data))) return 0;
    const bad = row.findIndex(
      ({ offset, stored, checksum }) =>
        crc32(data.subarray(offset - start, offset - start + stored)) !== checksum,
    );
    return bad < 0 ? row.length : bad;
  }

  #readFrom(chunk: Place, id: ChunkId, skip: number, target: Buffer): Buffer {
    const isPlain = chunk.codec === Codec.none;
    if (isPlain && target.length === chunk.length) return this.#readStored(chunk, target);
    const stored = this.#readStored(chunk);
    this.#last = [id, isPlain ? stored : inflateRawSync(stored, { chunkSize: chunk.length + 64 })];
    this.#last[1].copy(target, 0, skip);
    return target;
  }

  #readStored({ pack, offset, stored, checksum }: Place, target?: Buffer): Buffer {
    if (!target) this.dropCache();
    const data = target ?? this.#scratch.subarray(0, stored);
    const whole = tolerating(['ENOENT'], () => this.files.read(pack, offset, data));
    if (whole && crc32(data) === checksum) return data;
    throw damaged(
      `${stored} bytes at offset ${offset} of pack ${basename(this.pathOf(pack))} are ${whole ? 'damaged' : 'missing'}`,
    );
  }
}

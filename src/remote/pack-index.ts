/** The tables with which a remote's packs begin, and finding a chunk in them. */
import type { ChunkId, StoredChunk } from '../store/chunking.js';

export const MAX_PACK_CHUNKS = 4096;
const ID_BYTES = 32;
/** The id, then the offset, the stored length, the length and the codec, in four bytes each. */
export const ROW_BYTES = ID_BYTES + 16;

export interface RemotePack {
  name: string;
  size: number;
  modified: number;
  /** Whether it holds trees and the like, and so is read and cached whole. */
  isMetadata: boolean;
  table: Buffer;
  /** Set if the object is shorter than it should be. The table then has only what is left. */
  isCut?: true;
}

export interface Place {
  pack: RemotePack;
  row: number;
  id: ChunkId;
  offset: number;
  stored: number;
  length: number;
  codec: number;
}

/** The chunks follow it, in this order. */
export function tableOf(chunks: StoredChunk[]): Buffer {
  const table = Buffer.alloc(chunks.length * ROW_BYTES);
  let offset = table.length;
  chunks.forEach(({ id, bytes, length, codec }, row) => {
    table.write(id, row * ROW_BYTES, ID_BYTES, 'base64url');
    [offset, bytes.length, length, codec].forEach((field, at) =>
      table.writeUInt32LE(field, row * ROW_BYTES + ID_BYTES + 4 * at),
    );
    offset += bytes.length;
  });
  return table;
}

export function placeAt(pack: RemotePack, row: number): Place {
  const [{ table }, start] = [pack, row * ROW_BYTES];
  const field = (at: number): number => table.readUInt32LE(start + ID_BYTES + 4 * at);
  const id = table.toString('base64url', start, start + ID_BYTES);
  return { pack, row, id, offset: field(0), stored: field(1), length: field(2), codec: field(3) };
}

export function placesIn(pack: RemotePack): Place[] {
  return Array.from({ length: pack.table.length / ROW_BYTES }, (_, row) => placeAt(pack, row));
}

/** A hash table of row numbers. It is built for each push, where a `Map` of every id would be most of the time and memory. */
export class PackIndex {
  readonly #slots: Uint32Array;

  /** A chunk that several have is found in the first of them. */
  constructor(readonly packs: RemotePack[]) {
    const rows = packs.reduce((sum, { table }) => sum + table.length / ROW_BYTES, 0);
    const slots = (this.#slots = new Uint32Array(2 * rows + 1));
    packs.forEach(({ table }, at) => {
      for (let row = 0; row * ROW_BYTES < table.length; row++) {
        let slot = table.readUInt32LE(row * ROW_BYTES) % slots.length;
        while (slots[slot]) slot = (slot + 1) % slots.length;
        slots[slot] = at * MAX_PACK_CHUNKS + row + 1;
      }
    });
  }

  find(id: ChunkId): Place | undefined {
    const [slots, bytes] = [this.#slots, Buffer.from(id, 'base64url')];
    for (let slot = bytes.readUInt32LE(0) % slots.length; slots[slot]; slot = (slot + 1) % slots.length) {
      const [pack, row] = [
        this.packs[Math.floor((slots[slot]! - 1) / MAX_PACK_CHUNKS)]!,
        (slots[slot]! - 1) % MAX_PACK_CHUNKS,
      ];
      if (bytes.compare(pack.table, row * ROW_BYTES, row * ROW_BYTES + ID_BYTES) === 0)
        return placeAt(pack, row);
    }
    return undefined;
  }
}

/** Chunking, hashing, compressing and writing packs, on a thread that gives way to the others. */
import { getPriority, setPriority } from 'node:os';
import { crc32 } from 'node:zlib';
import { serveCalls } from '../../system/worker.js';
import { damaged } from '../errors.js';
import { nextCut } from './chunker.js';
import { contentOf, hash, idOf, toStore } from './codec.js';
import {
  type ChunkId,
  type Listing,
  readListings,
  readStored,
  type StoredChunk,
  writePack,
  type Written,
} from './pack.js';
import type { Range } from './ranges.js';

/** A chunk's place in the shared buffer. */
export type Cut = readonly [id: ChunkId, offset: number, length: number];

const NICENESS = 5;

function cut(shared: SharedArrayBuffer, runs: Range[]): Cut[][] {
  return runs.map(([start, end]) => {
    const cuts: Cut[] = [];
    for (let at = start; at < end;) {
      const length = nextCut(new Uint8Array(shared, at, end - at));
      cuts.push([idOf(Buffer.from(shared, at, length)), at, length]);
      at += length;
    }
    return cuts;
  });
}

function* stored(shared: SharedArrayBuffer, cuts: Cut[]): Generator<StoredChunk> {
  for (const [id, offset, length] of cuts) yield toStore(id, Buffer.from(shared, offset, length));
}

function readChecked(path: string): StoredChunk[] {
  const chunks = readListings(path).map((listing) => readStored(path, listing));
  if (chunks.some(({ bytes, checksum }) => crc32(bytes) !== checksum)) throw damaged(`${path} is damaged`);
  return chunks;
}

function* copied(sources: [path: string, listing: Listing][]): Generator<StoredChunk> {
  for (const [path, listing] of sources) yield readStored(path, listing);
}

/** The chunks that pass their checksums, and yet are not what their ids say. */
function misnamed(path: string, listings: Listing[]): ChunkId[] {
  return listings.flatMap((listing) => {
    const chunk = readStored(path, listing);
    return crc32(chunk.bytes) !== chunk.checksum || idOf(contentOf(chunk)) === chunk.id ? [] : [chunk.id];
  });
}

const functions = {
  cut,
  misnamed,
  list: readListings,
  write: (directory: string, shared: SharedArrayBuffer, cuts: Cut[]): Written =>
    writePack(directory, stored(shared, cuts), hash),
  copy: (directory: string, sources: [string, Listing][]): Written =>
    writePack(directory, copied(sources), hash),
  writeWhole: (directory: string, contents: Uint8Array[]): Written =>
    writePack(
      directory,
      contents.map((data) => toStore(idOf(data), data)),
      hash,
    ),
  readWhole: (path: string): Uint8Array[] => readChecked(path).map(contentOf),
  checkWhole: (path: string): void => void readChecked(path),
};
export type PackFunctions = typeof functions;

// On Linux this concerns the calling thread alone.
setPriority(Math.min(getPriority() + NICENESS, 19));
serveCalls(functions);

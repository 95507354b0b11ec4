/** Chunking, hashing, compressing and writing packs, on a thread that gives way to the others. */
import { getPriority, setPriority } from 'node:os';
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import blake3 from 'blake3-wasm';
import { serveCalls } from '../../system/worker.js';
import { damaged } from '../errors.js';
import { nextCut } from './chunker.js';
import {
  type ChunkId,
  Codec,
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

const SAMPLE_BYTES = 2048;
/** Every later read pays for decompressing, so it must save this much. */
const WORTHWHILE = 0.9;
/** Room for data that grows. Left to itself, zlib would allocate 16 KiB for the smallest file. */
const SLACK_BYTES = 64;
const NICENESS = 5;

function hash(content: Uint8Array): Buffer {
  return blake3.hash(content) as Buffer;
}

function idOf(content: Uint8Array): ChunkId {
  return hash(content).toString('base64url');
}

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

/** Deflating what is random or already compressed is slow and gains nothing, so two samples are tried first. */
function compressed(data: Uint8Array): Buffer | undefined {
  if (data.length > 4 * SAMPLE_BYTES) {
    const sample = Buffer.concat([data.subarray(0, SAMPLE_BYTES), data.subarray(-SAMPLE_BYTES)]);
    if (deflateRawSync(sample, { level: 1 }).length > sample.length * 0.97) return undefined;
  }
  const deflated = deflateRawSync(data, { chunkSize: data.length + SLACK_BYTES });
  return deflated.length <= data.length * WORTHWHILE ? deflated : undefined;
}

function toStore(id: ChunkId, data: Uint8Array): StoredChunk {
  const bytes = compressed(data) ?? data;
  return {
    id,
    bytes,
    length: data.length,
    codec: bytes === data ? Codec.none : Codec.deflate,
    checksum: crc32(bytes),
  };
}

function* stored(shared: SharedArrayBuffer, cuts: Cut[]): Generator<StoredChunk> {
  for (const [id, offset, length] of cuts) yield toStore(id, Buffer.from(shared, offset, length));
}

function readChecked(path: string): StoredChunk[] {
  const chunks = readListings(path).map((listing) => readStored(path, listing));
  if (chunks.some(({ bytes, checksum }) => crc32(bytes) !== checksum)) throw damaged(`${path} is damaged`);
  return chunks;
}

function contentOf({ bytes, codec }: StoredChunk): Uint8Array {
  return codec === Codec.none ? bytes : inflateRawSync(bytes);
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

/** How a chunk is named and compressed. */
import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';
import blake3 from 'blake3-wasm';
import { type ChunkId, Codec, type StoredChunk } from './pack.js';

const SAMPLE_BYTES = 2048;
/** Every later read pays for decompressing, so it must save this much. */
const WORTHWHILE = 0.9;
/** Room for data that grows. Left to itself, zlib would allocate 16 KiB for the smallest file. */
const SLACK_BYTES = 64;

export function hash(content: Uint8Array): Buffer {
  return blake3.hash(content) as Buffer;
}

export function idOf(content: Uint8Array): ChunkId {
  return hash(content).toString('base64url');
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

export function toStore(id: ChunkId, data: Uint8Array): StoredChunk {
  const bytes = compressed(data) ?? data;
  return {
    id,
    bytes,
    length: data.length,
    codec: bytes === data ? Codec.none : Codec.deflate,
    checksum: crc32(bytes),
  };
}

export function contentOf({ bytes, codec, length }: Omit<StoredChunk, 'checksum'>): Uint8Array {
  const options = { chunkSize: length + SLACK_BYTES, maxOutputLength: length + SLACK_BYTES };
  return codec === Codec.none ? bytes : inflateRawSync(bytes, options);
}

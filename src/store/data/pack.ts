/** A pack: a magic line, the chunks, a table of contents, and a trailer. docs/store-format.md has the layout. */
import fs from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { decode, encode } from '@msgpack/msgpack';
import { syncPath, withFile } from '../../system/durable.js';
import { damaged } from '../errors.js';

/** BLAKE3 of a chunk's content, in base64url. */
export type ChunkId = string;
export const Codec = { none: 0, deflate: 1 } as const;

/** `checksum` is the CRC-32 of the bytes as they are stored. */
export type Listing = readonly [
  id: ChunkId,
  offset: number,
  stored: number,
  length: number,
  codec: number,
  checksum: number,
];

export interface StoredChunk {
  id: ChunkId;
  bytes: Uint8Array;
  length: number;
  codec: number;
  checksum: number;
}

const MAGIC = Buffer.from('epochfs pack 1\n\0');
const TRAILER_BYTES = 8;

export interface Written {
  name: string;
  listings: Listing[];
}

/** It is named by the hash of its table, which has those of its chunks. When this returns, it survives a power cut. */
export function writePack(
  directory: string,
  chunks: Iterable<StoredChunk>,
  hash: (table: Uint8Array) => Buffer,
): Written {
  const [draft, listings] = [join(directory, 'draft'), [] as Listing[]];
  let size = MAGIC.length;
  const write = (fd: number): string => {
    fs.writeFileSync(fd, MAGIC);
    for (const { id, bytes, length, codec, checksum } of chunks) {
      listings.push([id, size, bytes.length, length, codec, checksum]);
      fs.writeFileSync(fd, bytes);
      size += bytes.length;
    }
    const table = encode(listings.map(([id, ...rest]) => [Buffer.from(id, 'base64url'), ...rest]));
    fs.writeFileSync(
      fd,
      Buffer.concat([table, new Uint8Array(Uint32Array.of(table.length, crc32(table)).buffer)]),
    );
    fs.fdatasyncSync(fd);
    return `${hash(table).toString('hex')}.pack`;
  };
  try {
    const name = withFile(draft, 'w', write);
    fs.renameSync(draft, join(directory, name));
    syncPath(directory);
    return { name, listings };
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

function readAt(fd: number, position: number, length: number): Buffer {
  const data = Buffer.alloc(length);
  fs.readSync(fd, data, 0, length, position);
  return data;
}

/** None, if the table is longer than `maxBytes`. */
export function readListings(path: string, maxBytes = Infinity): Listing[] {
  if (!fs.existsSync(path)) throw damaged(`${path} is missing`);
  return withFile(path, 'r', (fd) => {
    const end = Math.max(fs.fstatSync(fd).size - TRAILER_BYTES, 0);
    const trailer = readAt(fd, end, TRAILER_BYTES);
    const length = Math.min(trailer.readUInt32LE(0), end);
    if (length > maxBytes) return [];
    const table = readAt(fd, end - length, length);
    if (length === 0 || crc32(table) !== trailer.readUInt32LE(4))
      throw damaged(`the table of contents of ${path} is damaged`);
    const rows = decode(table) as [Uint8Array, number, number, number, number, number][];
    return rows.map(([id, ...rest]): Listing => [Buffer.from(id).toString('base64url'), ...rest]);
  });
}

/** A chunk as it is stored. It keeps its old checksum, so damage is carried along and never passed off as sound. */
export function readStored(
  path: string,
  [id, offset, stored, length, codec, checksum]: Listing,
): StoredChunk {
  return { id, bytes: withFile(path, 'r', (fd) => readAt(fd, offset, stored)), length, codec, checksum };
}

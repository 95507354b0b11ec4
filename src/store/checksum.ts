/** CRC-32, for the many short things that the store writes. */
import { crc32 } from 'node:zlib';

/** Up to this length, calling the library takes longer than the sum. */
const SHORT_BYTES = 256;
const TABLE = Int32Array.from({ length: 256 }, (_, byte) => ~crc32(Uint8Array.of(byte), 0xffffffff));

/** Of a part of the bytes, going on from the checksum `seed`. */
export function checksum(bytes: Buffer, start: number, end: number, seed: number): number {
  if (end - start > SHORT_BYTES) return crc32(bytes.subarray(start, end), seed);
  let sum = ~seed;
  for (let at = start; at < end; at++) sum = TABLE[(sum ^ bytes[at]!) & 255]! ^ (sum >>> 8);
  return ~sum >>> 0;
}

/** Of the text in UTF-8. */
export function textChecksum(text: string): number {
  let sum = ~0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > 0x7f) return crc32(text);
    sum = TABLE[(sum ^ code) & 255]! ^ (sum >>> 8);
  }
  return ~sum >>> 0;
}

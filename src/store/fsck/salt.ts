import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { framesIn, HEADER_BYTES, headerChecksum, SEGMENT_SPAN } from '../journal/frames.js';
import type { Journal } from '../journal/journal.js';

const POLYNOMIAL = 0xedb88320;

/** The seed for which `crc32(data, seed)` is `checksum`: a CRC can be run backwards. */
function seedOf(data: Buffer, checksum: number): number {
  let register = checksum ^ crc32(data, 0);
  for (let bit = 0; bit < data.length * 8; bit++)
    register = register < 0 ? ((register ^ POLYNOMIAL) << 1) | 1 : register << 1;
  return register >>> 0;
}

/** The salt that a segment's first frame was written with, if a second frame agrees. */
export function saltOf(journal: Journal): number | undefined {
  for (const segment of journal.segments()) {
    const [data, start] = [fs.readFileSync(journal.pathOf(segment)), segment * SEGMENT_SPAN];
    if (data.length < HEADER_BYTES) continue;
    const checked = data.subarray(4, HEADER_BYTES);
    const unsalted = seedOf(checked, headerChecksum(data, 0, start, 0));
    const salt = (seedOf(checked, data.readUInt32LE(0)) ^ unsalted) >>> 0;
    const [, second] = framesIn(data, start, salt);
    if (second) return salt;
  }
  return undefined;
}

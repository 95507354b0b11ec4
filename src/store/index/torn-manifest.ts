/**
 * LevelDB appends an edit to its MANIFEST for each table that it writes. It tolerates a last edit that is
 * cut short, but not one whose length reached the disk before its bytes, and then refuses to open.
 */
import { crc32c } from '@node-rs/crc32';
import fs from 'node:fs';
import { join } from 'node:path';

const BLOCK_BYTES = 32 << 10;
/** A checksum, a length and a type. */
const HEADER_BYTES = 7;
const Fragment = { full: 1, first: 2, last: 4 } as const;
const LOG_NUMBER_TAG = 2;

function masked(crc: number): number {
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** The edits up to the first bad one, each with the offset at which it ends. */
function* soundEdits(manifest: Buffer): Generator<[edit: Buffer, end: number]> {
  let fragments: Buffer[] = [];
  for (let at = 0; at + HEADER_BYTES <= manifest.length;) {
    const [type, end] = [manifest[at + 6], at + HEADER_BYTES + manifest.readUInt16LE(at + 4)];
    if (masked(crc32c(manifest.subarray(at + 6, end))) !== manifest.readUInt32LE(at)) return;
    if (type === Fragment.full || type === Fragment.first) fragments = [];
    fragments.push(manifest.subarray(at + HEADER_BYTES, end));
    if (type === Fragment.full || type === Fragment.last) yield [Buffer.concat(fragments), end];
    const left = BLOCK_BYTES - (end % BLOCK_BYTES);
    at = left < HEADER_BYTES ? end + left : end;
  }
}

/** An edit starts with the number, as a varint, of the oldest log that is not yet in a table. */
function logNameOf(edit: Buffer): string | undefined {
  if (edit[0] !== LOG_NUMBER_TAG) return undefined;
  const last = edit.findIndex((byte, at) => at > 0 && byte < 0x80);
  const number = edit.subarray(1, last + 1).reduceRight((sum, byte) => sum * 0x80 + (byte & 0x7f), 0);
  return `${String(number).padStart(6, '0')}.log`;
}

/**
 * Drops an edit that a power cut tore, and says whether it did. LevelDB removes a log or table only after
 * the edit that replaces it is synced. So if the log is gone, this is damage, and dropping the edit would
 * lose records. If a table is gone, LevelDB notices that itself.
 */
export function dropTornEdit(index: string): boolean {
  const name = /^MANIFEST-\d+$/m.exec(fs.readFileSync(join(index, 'CURRENT'), 'latin1'))?.[0];
  if (!name) return false;
  const manifest = fs.readFileSync(join(index, name));
  const [edit, end] = [...soundEdits(manifest)].at(-1) ?? [];
  const log = edit && logNameOf(edit);
  if (!log || end === manifest.length || !fs.existsSync(join(index, log))) return false;
  fs.truncateSync(join(index, name), end);
  return true;
}

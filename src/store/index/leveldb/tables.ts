/**
 * Each block of a LevelDB table has a checksum, which `level` never asks it to verify. A damaged block can hide a
 * key, and an older value of that key then shows through, with a checksum of ours that is right.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import snappy from 'snappyjs';
import { codeOf, tolerating } from '../../../system/errors.js';
import { damaged } from '../../errors.js';
import { liveTables } from './edits.js';
import { checksumOf, Varints } from './encoding.js';

const FOOTER_BYTES = 48;
const MAGIC = 0xdb4775248b80fb57n;
/** A file can rot with no change to its ctime. */
const TRUSTED_MS = 3600_000;

/** The block that the reader's next two numbers point to, with the byte that says whether it is compressed. */
function blockAt(table: Buffer, handle: Varints): Buffer {
  const start = handle.next();
  const end = start + handle.next() + 1;
  const block = table.subarray(start, end);
  if (checksumOf(block) !== table.readUInt32LE(end)) throw new RangeError('a block fails its checksum');
  return block;
}

/** Checks a block whose values point to other blocks, and those. */
function checkListed(table: Buffer, handle: Varints): void {
  const stored = blockAt(table, handle);
  const list = stored.at(-1) === 0 ? stored.subarray(0, -1) : snappy.uncompress(stored.subarray(0, -1));
  const end = list.length - 4 * (list.readUInt32LE(list.length - 4) + 1);
  for (const entry = new Varints(list); entry.at < end;) {
    const [, keyBytes] = [entry.next(), entry.next(), entry.next()];
    entry.at += keyBytes;
    blockAt(table, entry);
  }
}

function isSound(table: Buffer): boolean {
  try {
    const footer = new Varints(table, table.length - FOOTER_BYTES);
    // One list names the filter, and the other the data.
    checkListed(table, footer);
    checkListed(table, footer);
    return table.readBigUInt64LE(table.length - 8) === MAGIC;
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}

export class TableChecker {
  #sound = new Set<string>();

  constructor(private readonly index: string) {}

  /** It reads only the tables that are new or changed, or were last read long ago. A missing one LevelDB notices. */
  async check(): Promise<void> {
    const sound = new Set<string>();
    for (const name of tolerating(['ENOENT'], () => liveTables(this.index)) ?? []) {
      const path = join(this.index, name);
      const stamp = `${name} ${fs.statSync(path, { throwIfNoEntry: false })?.ctimeMs} ${Math.floor(Date.now() / TRUSTED_MS)}`;
      if (!this.#sound.has(stamp) && !(await fs.promises.readFile(path).then(isSound, isGone)))
        throw damaged(`the index's file ${name} is damaged`);
      sound.add(stamp);
    }
    this.#sound = sound;
  }
}

function isGone(error: unknown): boolean {
  return codeOf(error) === 'ENOENT';
}

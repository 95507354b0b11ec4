/** LevelDB's MANIFEST, which is no manifest of ours: it appends an edit there for each table that it writes. */
import fs from 'node:fs';
import { join } from 'node:path';
import { checksumOf, Varints } from './encoding.js';

const BLOCK_BYTES = 32 << 10;
/** A checksum, a length and a type. */
const HEADER_BYTES = 7;
const Fragment = { full: 1, first: 2, last: 4 } as const;
const Tag = { log: 2, removedTable: 6, addedTable: 7 } as const;
/** What follows each tag: `n` is a number, and `s` a string with its length before it. */
const FIELDS: Record<number, string> = {
  1: 's',
  2: 'n',
  3: 'n',
  4: 'n',
  5: 'ns',
  6: 'nn',
  7: 'nnnss',
  9: 'n',
};

/** The edits up to the first bad one, each with the offset at which it ends. */
function* soundEdits(file: Buffer): Generator<[edit: Buffer, end: number]> {
  let fragments: Buffer[] = [];
  for (let at = 0; at + HEADER_BYTES <= file.length;) {
    const [type, end] = [file[at + 6], at + HEADER_BYTES + file.readUInt16LE(at + 4)];
    if (checksumOf(file.subarray(at + 6, end)) !== file.readUInt32LE(at)) return;
    if (type === Fragment.full || type === Fragment.first) fragments = [];
    fragments.push(file.subarray(at + HEADER_BYTES, end));
    if (type === Fragment.full || type === Fragment.last) yield [Buffer.concat(fragments), end];
    const left = BLOCK_BYTES - (end % BLOCK_BYTES);
    at = left < HEADER_BYTES ? end + left : end;
  }
}

function* fieldsOf(edit: Buffer): Generator<[tag: number, numbers: number[]]> {
  for (const reader = new Varints(edit); reader.at < edit.length;) {
    const [tag, numbers] = [reader.next(), [] as number[]];
    for (const kind of FIELDS[tag]!) {
      const number = reader.next();
      if (kind === 's') reader.at += number;
      else numbers.push(number);
    }
    yield [tag, numbers];
  }
}

function nameOf(number: number, extension: string): string {
  return `${String(number).padStart(6, '0')}.${extension}`;
}

function currentPath(index: string): string | undefined {
  const name = /^MANIFEST-\d+$/m.exec(fs.readFileSync(join(index, 'CURRENT'), 'latin1'))?.[0];
  return name && join(index, name);
}

/** The names of the tables in use. Any other is what a crash left half written. */
export function liveTables(index: string): string[] {
  const [path, tables] = [currentPath(index), new Set<number>()];
  for (const [edit] of path ? soundEdits(fs.readFileSync(path)) : []) {
    for (const [tag, [, table]] of fieldsOf(edit)) {
      if (tag === Tag.removedTable) tables.delete(table!);
      if (tag === Tag.addedTable) tables.add(table!);
    }
  }
  return [...tables].map((table) => nameOf(table, 'ldb'));
}

/**
 * LevelDB tolerates a last edit that is cut short, but not one whose length reached the disk before its bytes. This
 * drops such an edit, and says whether it did. LevelDB removes a log or table only after the edit that replaces it
 * is synced. So if the log is gone, this is damage, and dropping the edit would lose records. If a table is gone,
 * LevelDB notices that itself.
 */
export function dropTornEdit(index: string): boolean {
  const path = currentPath(index);
  if (!path) return false;
  const file = fs.readFileSync(path);
  const [edit, end] = [...soundEdits(file)].at(-1) ?? [];
  const log = edit && new Map(fieldsOf(edit)).get(Tag.log)?.[0];
  if (!log || end === file.length || !fs.existsSync(join(index, nameOf(log, 'log')))) return false;
  fs.truncateSync(path, end);
  return true;
}

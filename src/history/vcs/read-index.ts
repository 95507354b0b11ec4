/** Reads an index file of version 2, 3 or 4, and the shared file of a split one. */
import { ParsedFiles } from './cache.js';
import { Cursor } from './cursor.js';
import type { FileNode } from './files.js';
import { fixedBytes, HEADER_BYTES, Index, padded } from './index-file.js';
import { malformed } from './unreadable.js';

const MAX_BYTES = 512 << 20;
const cache = new ParsedFiles<Index>(64 << 20, ({ data }) => data.length);

/** In version 4, each name says how much of the one before it to drop, and what to add. */
function decompressed(cursor: Cursor, size: number, idBytes: number): Buffer {
  const { data } = cursor;
  let [entries, end, nameAt, nameLength] = [Buffer.alloc(data.length * 2), 0, 0, 0];
  for (let n = 0; n < size; n++) {
    const [start, fixed] = [cursor.at, fixedBytes(data, cursor.at, idBytes)];
    cursor.at += fixed;
    const kept = nameLength - cursor.varint();
    const added = data.indexOf(0, cursor.at) - cursor.at;
    const next = end + padded(fixed + kept + added);
    if (kept < 0 || added < 0 || next > MAX_BYTES) throw malformed('a name in the index is damaged');
    if (next > entries.length) entries = Buffer.concat([entries], next * 2);
    data.copy(entries, end, start, start + fixed);
    entries.copyWithin(end + fixed, nameAt, nameAt + kept);
    data.copy(entries, end + fixed + kept, cursor.at, cursor.at + added);
    cursor.at += added + 1;
    [nameAt, nameLength, end] = [end + fixed, kept + added, next];
  }
  return entries.subarray(0, end);
}

/** The entries of one file, and its `link` extension. */
function parse(file: FileNode, idBytes: number): [Index, Buffer | undefined] {
  const cursor = new Cursor(file.content().subarray(0, -idBytes));
  const [signature, version, size] = [cursor.text(4), cursor.number(4), cursor.number(4)];
  if (signature !== 'DIRC' || version < 2 || version > 4) throw malformed('the index has an unknown format');
  const entries = version === 4 ? decompressed(cursor, size, idBytes) : cursor.data.subarray(HEADER_BYTES);
  const index = new Index(entries, size, idBytes, version === 4);
  if (version < 4) cursor.at += index.byteLength;
  let link: Buffer | undefined;
  while (!cursor.isAtEnd) {
    const [name, data] = [cursor.text(4), cursor.bytes(cursor.number(4))];
    if (name === 'link') link = data;
    else if (!/^([A-Z]|sdir)/.test(name)) throw malformed('the index needs an unknown extension');
  }
  return [index, link];
}

/** The set bits of an EWAH bitmap. Each marker word gives a run of equal words, and how many plain words follow. */
function bitsOf(cursor: Cursor, limit: number): number[] {
  cursor.at += 4;
  const words = new Cursor(cursor.bytes(cursor.number(4) * 8));
  cursor.at += 4;
  const bits: number[] = [];
  for (let position = 0; !words.isAtEnd;) {
    const marker = words.bytes(8).readBigUInt64BE();
    const end = position + Number((marker >> 1n) & 0xffffffffn) * 64;
    for (; marker & 1n && position < Math.min(end, limit); position++) bits.push(position);
    position = end;
    for (let plain = Number(marker >> 33n); plain > 0; plain--, position += 64) {
      const word = words.bytes(8);
      for (let bit = 0; bit < 64; bit++)
        if (word[7 - (bit >> 3)]! & (1 << (bit & 7))) bits.push(position + bit);
    }
  }
  return bits.filter((bit) => bit < limit);
}

/** The first entries of a split index replace some of the shared file's, whose names they take. */
function joined(own: Index, link: Cursor, gitDirectory: FileNode): Index {
  const id = link.hex(own.idBytes);
  if (/^0*$/.test(id)) return own;
  const file = gitDirectory.fileAt(`sharedindex.${id}`);
  if (!file) throw malformed('the shared index is missing');
  const [shared] = parse(file, own.idBytes);
  const [deleted, replaced] = link.isAtEnd
    ? [[], []]
    : [bitsOf(link, shared.size), bitsOf(link, shared.size)];
  const entries = Array.from({ length: own.size }, (_, position) => own.entryAt(position)).map((entry, n) =>
    n < replaced.length ? { ...entry, name: shared.nameAt(replaced[n]!)! } : entry,
  );
  const superseded = entries
    .slice(replaced.length)
    .flatMap(({ name, stage }) =>
      shared.positionsOf(name).filter((at) => shared.entryAt(at).stage === stage),
    );
  return shared.edited([...deleted, ...replaced, ...superseded], entries);
}

/** A repository that has no index file tracks nothing. */
export function readIndex(gitDirectory: FileNode, idBytes: number): Index {
  const file = gitDirectory.fileAt('index');
  if (!file) return Index.empty(idBytes);
  const read = (): Index => {
    const [index, link] = parse(file, idBytes);
    return link ? joined(index, new Cursor(link), gitDirectory) : index;
  };
  return cache.get(file, read, idBytes);
}

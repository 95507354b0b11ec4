/** Git's index. Its entries stay in one buffer, laid out as in version 3, so that a large one is cheap to search. */
import { createHash } from 'node:crypto';
import { type ByteString, compareBytes, toBuffer } from '../../system/bytes.js';
import { bigEndian, lowerBound, varint } from './cursor.js';
import { malformed } from './unreadable.js';

export interface IndexEntry {
  /** A directory that a sparse index leaves out is one entry, whose name ends in a slash. */
  name: ByteString;
  stage: number;
  mode: number;
  id: string;
  /** The two fields of flags as one number, with only assume-valid, skip-worktree and intent-to-add. */
  flags: number;
}

export const HEADER_BYTES = 12;
/** An entry starts with the file's times and other status, among which is the mode. */
const STATUS_BYTES = 40;
const [MTIME_AT, MODE_AT] = [8, 24];
const [ASSUME_VALID, EXTENDED, NAME_LENGTH] = [0x8000, 0x4000, 0xfff];

export function hashName(idBytes: number): string {
  return idBytes === 32 ? 'sha256' : 'sha1';
}

/** The length of an entry's fields before its name. */
export function fixedBytes(data: Buffer, start: number, idBytes: number): number {
  return STATUS_BYTES + idBytes + (data.readUInt16BE(start + STATUS_BYTES + idBytes) & EXTENDED ? 4 : 2);
}

/** A name is followed by one to eight zero bytes. */
export function padded(length: number): number {
  return (length + 8) & ~7;
}

function nameLength(data: Buffer, start: number, idBytes: number): number {
  const stated = data.readUInt16BE(start + STATUS_BYTES + idBytes) & NAME_LENGTH;
  const at = start + fixedBytes(data, start, idBytes);
  return stated < NAME_LENGTH ? stated : data.indexOf(0, at) - at;
}

/** It has no status, so git will compare the file's content. */
function encode({ name, stage, mode, id, flags }: IndexEntry): Buffer {
  const extended = flags & 0xffff;
  const first = (flags >>> 16) | (extended && EXTENDED) | (stage << 12) | Math.min(name.length, NAME_LENGTH);
  const status = Buffer.alloc(STATUS_BYTES);
  status.writeUInt32BE(mode, MODE_AT);
  const more = extended ? [bigEndian(extended, 2)] : [];
  const fields = Buffer.concat([
    status,
    Buffer.from(id, 'hex'),
    bigEndian(first, 2),
    ...more,
    toBuffer(name),
  ]);
  return Buffer.concat([fields], padded(fields.length));
}

export class Index {
  /** Where each entry starts, and where the last one ends. */
  readonly #starts: Uint32Array;
  readonly #words: DataView;

  /** `data` starts with the first of `size` entries. */
  constructor(
    readonly data: Buffer,
    readonly size: number,
    readonly idBytes: number,
    /** Whether its file was of version 4, which shortens the names. */
    readonly isCompressed = false,
  ) {
    if (size * STATUS_BYTES > data.length) throw malformed('the index ends too soon');
    this.#starts = new Uint32Array(size + 1);
    this.#words = new DataView(data.buffer, data.byteOffset, data.length);
    for (let [n, at] = [1, 0]; n <= size; n++) {
      const length = nameLength(data, at, idBytes);
      at += padded(fixedBytes(data, at, idBytes) + length);
      if (length < 0 || at > data.length) throw malformed('the index ends too soon');
      this.#starts[n] = at;
    }
  }

  static empty(idBytes: number): Index {
    return new Index(Buffer.alloc(0), 0, idBytes);
  }

  get byteLength(): number {
    return this.#starts[this.size]!;
  }

  /** Undefined outside the entries. */
  nameAt(position: number): ByteString | undefined {
    if (position < 0 || position >= this.size) return undefined;
    const { data, idBytes } = this;
    const start = this.#starts[position]!;
    const at = start + fixedBytes(data, start, idBytes);
    return data.toString('latin1', at, at + nameLength(data, start, idBytes));
  }

  entryAt(position: number): IndexEntry {
    const { data, idBytes } = this;
    const start = this.#starts[position]!;
    const flagsAt = start + STATUS_BYTES + idBytes;
    const flags = data.readUInt16BE(flagsAt);
    return {
      name: this.nameAt(position)!,
      stage: (flags >> 12) & 3,
      mode: data.readUInt32BE(start + MODE_AT),
      id: data.toString('hex', start + STATUS_BYTES, flagsAt),
      flags: (flags & ASSUME_VALID) * 0x10000 + (flags & EXTENDED && data.readUInt16BE(flagsAt + 2)),
    };
  }

  /** The position of the first entry whose name is not before `name`. */
  seek(name: ByteString): number {
    return lowerBound(this.size, (position) => this.nameAt(position)! < name);
  }

  /** More than one only while a merge has left the file in conflict. */
  positionsOf(name: ByteString): number[] {
    const positions: number[] = [];
    for (let position = this.seek(name); this.nameAt(position) === name; position++) positions.push(position);
    return positions;
  }

  /** The names whose entries differ in more than the files' status. */
  namesDifferingFrom(other: Index): Set<ByteString> {
    const names = new Set<ByteString>();
    for (let [own, theirs] = [0, 0]; own < this.size || theirs < other.size;) {
      if (own < this.size && theirs < other.size && this.#agrees(own, other, theirs)) {
        own++;
        theirs++;
        continue;
      }
      const [a, b] = [this.nameAt(own), other.nameAt(theirs)];
      const first = a === undefined || (b !== undefined && b < a) ? b! : a;
      names.add(first);
      if (a === first) own++;
      if (b === first) theirs++;
    }
    return names;
  }

  /** A copy without the entries at some positions, and with others in their places in the order. */
  edited(removed: Iterable<number>, added: IndexEntry[]): Index {
    const edits = [
      ...added
        .toSorted((a, b) => compareBytes(a.name, b.name) || a.stage - b.stage)
        .map((entry) => ({ position: this.#placeFor(entry), entry })),
      ...[...new Set(removed)].map((position) => ({ position, entry: undefined })),
    ].sort((a, b) => a.position - b.position);
    const pieces: Buffer[] = [];
    let [next, size] = [0, this.size];
    for (const { position, entry } of edits) {
      pieces.push(this.data.subarray(this.#starts[next], this.#starts[position]));
      if (entry) pieces.push(encode(entry));
      [next, size] = entry ? [position, size + 1] : [position + 1, size - 1];
    }
    pieces.push(this.data.subarray(this.#starts[next], this.byteLength));
    return new Index(Buffer.concat(pieces), size, this.idBytes, this.isCompressed);
  }

  /**
   * A whole index file, without the extensions that only save git time. Git trusts an entry's status only if the
   * index was written in a later second, so entries from the second `since` on lose theirs in this newer file.
   */
  toFile(since: number): Buffer {
    const entries = Buffer.from(this.data.subarray(0, this.byteLength));
    let [isExtended, isSparse] = [false, false];
    for (const start of this.#starts.subarray(0, this.size)) {
      if (entries.readUInt32BE(start + MTIME_AT) >= since)
        entries.fill(0, start, start + MODE_AT).fill(0, start + MODE_AT + 4, start + STATUS_BYTES);
      isExtended ||= (entries.readUInt16BE(start + STATUS_BYTES + this.idBytes) & EXTENDED) !== 0;
      isSparse ||= entries.readUInt32BE(start + MODE_AT) === 0o40000;
    }
    const body = Buffer.concat([
      toBuffer('DIRC'),
      bigEndian(this.isCompressed ? 4 : isExtended ? 3 : 2, 4),
      bigEndian(this.size, 4),
      this.isCompressed ? this.#compressed(entries) : entries,
      toBuffer(isSparse ? 'sdir\0\0\0\0' : ''),
    ]);
    return Buffer.concat([body, createHash(hashName(this.idBytes)).update(body).digest()]);
  }

  #compressed(entries: Buffer): Buffer {
    const pieces: Buffer[] = [];
    for (let [position, previous] = [0, '']; position < this.size; position++) {
      const [start, name] = [this.#starts[position]!, this.nameAt(position)!];
      let shared = 0;
      while (shared < name.length && name[shared] === previous[shared]) shared++;
      const fixed = entries.subarray(start, start + fixedBytes(entries, start, this.idBytes));
      pieces.push(fixed, varint(previous.length - shared), toBuffer(`${name.slice(shared)}\0`));
      previous = name;
    }
    return Buffer.concat(pieces);
  }

  #placeFor({ name, stage }: IndexEntry): number {
    let position = this.seek(name);
    while (this.nameAt(position) === name && this.entryAt(position).stage < stage) position++;
    return position;
  }

  #agrees(position: number, other: Index, otherPosition: number): boolean {
    const [a, b] = [this.#starts[position]!, other.#starts[otherPosition]!];
    const length = this.#starts[position + 1]! - a;
    if (length !== other.#starts[otherPosition + 1]! - b) return false;
    for (let at = STATUS_BYTES; at < length; at += 4)
      if (this.#words.getInt32(a + at) !== other.#words.getInt32(b + at)) return false;
    return this.#words.getInt32(a + MODE_AT) === other.#words.getInt32(b + MODE_AT);
  }
}

/** A repository's objects, loose and in packs: whether one is there, and what a tree holds. */
import { inflateSync } from 'node:zlib';
import { type ByteString, toBuffer } from '../../system/bytes.js';
import { Cursor, lowerBound } from './cursor.js';
import type { FileNode } from './files.js';
import { malformed } from './unreadable.js';

const MAX_TREE_BYTES = 16 << 20;
const MAX_DELTAS = 4096;
const [OFFSET_DELTA, ID_DELTA] = [6, 7];
/** A pack's index starts with a header, and for each first byte the number of ids up to that one. */
const [COUNTS_AT, IDS_AT] = [8, 8 + 256 * 4];

export interface TreeEntry {
  mode: number;
  id: string;
}

function inflated(data: Buffer): Buffer {
  return inflateSync(data, { maxOutputLength: MAX_TREE_BYTES });
}

/** Lowest byte first, and only those that `present` has a bit for. */
function sparseNumber(cursor: Cursor, present: number, length: number): number {
  let value = 0;
  for (let byte = 0; byte < length; byte++)
    if (present & (1 << byte)) value += cursor.number(1) * 256 ** byte;
  return value;
}

/** After two sizes, a delta is a series of ranges of the base and of bytes to insert. */
function patched(base: Buffer, delta: Buffer): Buffer {
  const [cursor, pieces] = [new Cursor(delta), [] as Buffer[]];
  for (let sizes = 2; sizes > 0;) if (cursor.number(1) < 128) sizes--;
  for (let length = 0; !cursor.isAtEnd; length += pieces.at(-1)!.length) {
    if (length > MAX_TREE_BYTES) throw malformed('a tree is too large');
    const command = cursor.number(1);
    if (command < 128) pieces.push(cursor.bytes(command));
    else {
      const offset = sparseNumber(cursor, command, 4);
      pieces.push(base.subarray(offset, offset + (sparseNumber(cursor, command >> 4, 3) || 0x10000)));
    }
  }
  return Buffer.concat(pieces);
}

class Pack {
  readonly #counts: Buffer;

  constructor(
    private readonly index: FileNode,
    private readonly data: FileNode,
    private readonly idBytes: number,
  ) {
    this.#counts = index.slice(COUNTS_AT, IDS_AT - COUNTS_AT);
  }

  /** An object's position in the order of ids. */
  find(id: string): number | undefined {
    const wanted = Buffer.from(id, 'hex');
    const [first, end] = [this.#countTo(wanted[0]! - 1), this.#countTo(wanted[0]!)];
    const idAt = (n: number): Buffer => this.index.slice(IDS_AT + (first + n) * this.idBytes, this.idBytes);
    const n = lowerBound(end - first, (n) => idAt(n).compare(wanted) < 0);
    return first + n < end && idAt(n).equals(wanted) ? first + n : undefined;
  }

  read(position: number): Buffer {
    const deltas: Buffer[] = [];
    for (let offset = this.#offsetOf(position); deltas.length < MAX_DELTAS;) {
      const { data, base } = this.#objectAt(offset);
      if (base === undefined) return deltas.reduceRight(patched, data);
      deltas.push(data);
      offset = base;
    }
    throw malformed('the deltas in a pack have no base');
  }

  #objectAt(offset: number): { data: Buffer; base: number | undefined } {
    if (!(offset > 0)) throw malformed('a pack is damaged');
    const header = new Cursor(this.data.slice(offset, 64));
    let byte = header.number(1);
    const type = (byte >> 4) & 7;
    let size = byte & 15;
    for (let unit = 16; byte > 127; unit *= 128) size += ((byte = header.number(1)) & 127) * unit;
    let base: number | undefined;
    if (type === OFFSET_DELTA) base = offset - header.varint();
    if (type === ID_DELTA) base = this.#offsetOf(this.find(header.hex(this.idBytes)));
    // Deflating never doubles the size.
    return {
      data: inflated(this.data.slice(offset + header.at, Math.min(size, MAX_TREE_BYTES) * 2 + 64)),
      base,
    };
  }

  /** After the ids come a checksum and an offset for each. An offset's top bit sends it to a table of longer ones. */
  #offsetOf(position: number | undefined): number {
    if (position === undefined) throw malformed('the base of a delta is missing');
    const count = this.#countTo(255);
    const offsetsAt = IDS_AT + count * (this.idBytes + 4);
    const offset = this.index.slice(offsetsAt + position * 4, 4).readUInt32BE();
    if (offset < 2 ** 31) return offset;
    return this.index.slice(offsetsAt + count * 4 + (offset - 2 ** 31) * 8, 8).readUIntBE(2, 6);
  }

  #countTo(byte: number): number {
    return byte < 0 ? 0 : this.#counts.readUInt32BE(byte * 4);
  }
}

export class Objects {
  #packs: Map<ByteString, Pack> | undefined;
  readonly #trees = new Map<string, Map<ByteString, TreeEntry>>();

  constructor(
    private readonly directory: FileNode | undefined,
    private readonly idBytes: number,
  ) {}

  /**
   * Whether an object that `earlier` has is gone from here. One that neither has may be borrowed from
   * another repository, or be fetched on demand.
   */
  hasLost(id: string, earlier: Objects): boolean {
    const packs = this.#allPacks();
    const wasAtRisk =
      earlier.#loose(id) ??
      [...earlier.#allPacks()].find(([name, pack]) => !packs.has(name) && pack.find(id) !== undefined);
    return (
      !!wasAtRisk && !this.#loose(id) && [...packs.values()].every((pack) => pack.find(id) === undefined)
    );
  }

  tree(id: string): Map<ByteString, TreeEntry> {
    const known = this.#trees.get(id);
    if (known) return known;
    const entries = new Map<ByteString, TreeEntry>();
    for (const cursor = new Cursor(this.#read(id)); !cursor.isAtEnd;) {
      const mode = parseInt(cursor.textUntil(0x20), 8);
      entries.set(cursor.textUntil(0), { mode, id: cursor.hex(this.idBytes) });
    }
    this.#trees.set(id, entries);
    return entries;
  }

  #read(id: string): Buffer {
    const loose = this.#loose(id);
    if (loose) {
      const data = inflated(loose.content());
      return data.subarray(data.indexOf(0) + 1);
    }
    for (const pack of this.#allPacks().values()) {
      const position = pack.find(id);
      if (position !== undefined) return pack.read(position);
    }
    throw malformed('an object is missing');
  }

  #loose(id: string): FileNode | undefined {
    return this.directory?.fileAt(`${id.slice(0, 2)}/${id.slice(2)}`);
  }

  #allPacks(): Map<ByteString, Pack> {
    if (this.#packs) return this.#packs;
    const [directory, packs] = [this.directory?.at('pack'), new Map<ByteString, Pack>()];
    for (const name of directory?.names().filter((name) => name.endsWith('.idx')) ?? []) {
      const [index, data] = [name, name.replace(/idx$/, 'pack')].map((name) => directory!.fileAt(name));
      if (data && index?.slice(0, COUNTS_AT).equals(toBuffer('\xfftOc\0\0\0\x02')))
        packs.set(name, new Pack(index, data, this.idBytes));
    }
    return (this.#packs = packs);
  }
}

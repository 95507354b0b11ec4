import { Decoder } from '@msgpack/msgpack';
import type { EpochfsError } from '../../system/errors.js';
import { checksum, textChecksum } from '../checksum.js';
import { encode } from '../encoder.js';
import { damaged } from '../errors.js';
import { ByteCache } from './byte-cache.js';

/** How one kind of record is keyed and stored. */
export interface Layout<K, V> {
  /** One character, which starts every key of this table. */
  prefix: string;
  format(key: K): string;
  parse(text: string): K;
  /** To and from what MessagePack stores, where that is not the value itself. */
  pack?(value: V): unknown;
  unpack?(stored: never): V;
  /** Set if values are held outside the table, and so may change without having been asked for. */
  isHeld?: true;
  /** Set if there is one for each file, so that most are better cached encoded. `unpack` must keep no view of the bytes. */
  isNumerous?: true;
  /** Roughly how many bytes of memory the cache may use. */
  cacheBytes: number;
  /** Roughly how many bytes of memory a value takes, if not about `RECORD_BYTES`. */
  weigh?(value: V): number;
}

export interface Backing {
  /** What the numerous kinds share. It is made when the first of them outgrows its cache of objects, and goes while caches are narrow. */
  encoded: ByteCache | undefined;
  get(key: string): Buffer | undefined;
  /** Reads from a snapshot that is taken when this is called. */
  keys(from: string, before: string): AsyncIterable<string[]>;
  /** Called for each record that becomes dirty. */
  changed(): void;
}

/** It copies what it is given. */
export interface Batch {
  put(key: string, value: Buffer): unknown;
  del(key: string): unknown;
}

const RECORD_BYTES = 200;
/** The part of its cache that a numerous kind uses, unless that is resized. Objects that last cost the collector dearly. */
const NUMEROUS_WIDTH = 1 / 4;
const CHECKSUM_BYTES = 4;
const decoder = new Decoder();

/** LevelDB does not verify its checksums on a read, so each value carries one, over its key too. The result is valid until the next encoding. */
export function encodeValue(key: string, value: unknown): Buffer {
  const { bytes, view, end } = encode(value, CHECKSUM_BYTES);
  view.setUint32(0, checksum(bytes, CHECKSUM_BYTES, end, textChecksum(key)), true);
  return bytes.subarray(0, end);
}

export function isIntact(key: string, bytes: Buffer): boolean {
  const { length } = bytes;
  return (
    length > CHECKSUM_BYTES &&
    bytes.readUInt32LE(0) === checksum(bytes, CHECKSUM_BYTES, length, textChecksum(key))
  );
}

export function decodeValue(key: string, bytes: Buffer): unknown {
  if (!isIntact(key, bytes)) throw failsChecksum(key);
  return decoder.decode(bytes.subarray(CHECKSUM_BYTES));
}

export function failsChecksum(key: string): EpochfsError {
  return damaged(`the index record ${key} fails its checksum`);
}

/**
 * One kind of record, read and written synchronously: a bounded write-back cache over LevelDB.
 * Whoever changes a value in place must `put` it in the same tick of the event loop.
 */
export class Table<K, V> {
  /** Rises when the dirty records are taken for a flush. */
  batch = 0;
  /** In all four maps, null records that the key is absent. */
  #dirty = new Map<K, V | null>();
  #flushing = new Map<K, V | null>();
  #young = new Map<K, V | null>();
  #old = new Map<K, V | null>();
  #youngBytes = 0;
  #width = 1;
  /** While a batch is being encoded. A value that is asked for may be changed next, so it is encoded `early`. */
  #encoding: { batch: Batch; rest: Iterator<[K, V | null], undefined>; early: Set<K> } | undefined;

  constructor(
    private readonly layout: Layout<K, V>,
    private readonly backing: Backing,
  ) {}

  get dirtyCount(): number {
    return this.#dirty.size;
  }

  get(key: K): V | undefined {
    let value = this.#dirty.get(key);
    if (value === undefined && this.#flushing.size > 0) {
      value = this.#flushing.get(key);
      if (value && this.#encoding && !this.#encoding.early.has(key)) {
        this.#encode(key, value);
        this.#encoding.early.add(key);
      }
    }
    if (value === undefined) value = this.#young.get(key);
    if (value === undefined) {
      value = this.#old.get(key);
      if (value === undefined) value = this.#load(key);
      this.#cache(key, value);
    }
    return value ?? undefined;
  }

  /** The value, if that needs no reading. */
  peek(key: K): V | undefined {
    return this.#dirty.get(key) ?? this.#young.get(key) ?? undefined;
  }

  put(key: K, value: V | null): void {
    const { size } = this.#dirty;
    if (this.#dirty.set(key, value).size > size) this.backing.changed();
  }

  delete(key: K): void {
    this.put(key, null);
  }

  /** The keys that start with anything from `first` to `last` at the time of this call, in batches and in no promised order. */
  keys(first = '', last = first): AsyncIterable<K[]> {
    const [{ layout }, before] = [this, `${last}~`];
    const unflushed = new Map<K, boolean>();
    for (const pending of [this.#flushing, this.#dirty]) {
      for (const [key, value] of pending) {
        const text = layout.format(key);
        if (text >= first && text < before) unflushed.set(key, value !== null);
      }
    }
    const stored = this.backing.keys(layout.prefix + first, layout.prefix + before);
    return (async function* () {
      for await (const texts of stored) {
        yield texts.map((text) => layout.parse(text.slice(1))).filter((key) => !unflushed.has(key));
      }
      yield [...unflushed].filter(([, present]) => present).map(([key]) => key);
    })();
  }

  /** Every record, for a table that is small. */
  async all(): Promise<[K, V][]> {
    const records: [K, V][] = [];
    for await (const keys of this.keys()) {
      for (const key of keys) {
        const value = this.get(key);
        if (value !== undefined) records.push([key, value]);
      }
    }
    return records;
  }

  /** Multiplies the size of the cache. A cache that has outgrown the new size is dropped. */
  setWidth(width: number): void {
    this.#width = width;
    if (this.#youngBytes <= this.#cacheBytes) return;
    [this.#young, this.#old, this.#youngBytes] = [new Map<K, V | null>(), new Map<K, V | null>(), 0];
  }

  /** The batch gets the records as they are now, through `encodeSome`. */
  beginFlush(batch: Batch): void {
    this.batch++;
    this.#flushing = this.#dirty;
    this.#dirty = new Map();
    this.#encoding = { batch, rest: this.#flushing.entries(), early: new Set() };
    if (this.layout.isHeld) this.encodeSome(Infinity);
  }

  /** Encodes up to `count` records, and returns how many more it would have taken. */
  encodeSome(count: number): number {
    while (this.#encoding && count > 0) {
      const { value: next } = this.#encoding.rest.next();
      if (!next) this.#encoding = undefined;
      else if (!this.#encoding.early.has(next[0])) this.#encode(next[0], next[1]);
      if (next) count--;
    }
    return count;
  }

  /** The records of a bulk batch are not cached, since they would push out all others and then never be read. */
  endFlush(written: boolean, isBulk: boolean): void {
    const cachesAll = !isBulk && (!this.#encoded || this.#width > 1);
    for (const [key, value] of this.#flushing) {
      if (!written && !this.#dirty.has(key)) this.put(key, value);
      if (written && (cachesAll || this.#young.has(key) || this.#old.has(key))) this.#cache(key, value);
    }
    this.#flushing = new Map();
    this.#encoding = undefined;
  }

  get #cacheBytes(): number {
    const { cacheBytes, isNumerous } = this.layout;
    return cacheBytes * (isNumerous && this.#width === 1 ? NUMEROUS_WIDTH : this.#width);
  }

  get #encoded(): ByteCache | undefined {
    return this.layout.isNumerous && this.backing.encoded;
  }

  /** Should the batch fail, the record is dirty again, so the cache is never asked for what the disk lacks. */
  #encode(key: K, value: V | null): void {
    const [{ layout }, { batch }] = [this, this.#encoding!];
    const text = layout.prefix + layout.format(key);
    const bytes = value === null ? null : encodeValue(text, layout.pack ? layout.pack(value) : value);
    if (bytes) batch.put(text, bytes);
    else batch.del(text);
    this.#encoded?.set(text, bytes);
  }

  #load(key: K): V | null {
    const text = this.layout.prefix + this.layout.format(key);
    const cached = this.#encoded?.get(text, CHECKSUM_BYTES);
    const stored = cached ? decoder.decode(cached) : this.#read(text);
    if (stored === undefined) return null;
    return this.layout.unpack ? this.layout.unpack(stored as never) : (stored as V);
  }

  #read(text: string): unknown {
    const bytes = this.backing.get(text);
    if (!bytes) return undefined;
    const stored = decodeValue(text, bytes);
    this.#encoded?.set(text, bytes);
    return stored;
  }

  /** Two generations: what is not used during one is dropped at the end of the next. */
  #cache(key: K, value: V | null): void {
    if (this.#youngBytes > this.#cacheBytes / 2) {
      if (this.layout.isNumerous && this.#width === 1) this.backing.encoded ??= new ByteCache();
      this.#old = this.#young;
      this.#young = new Map();
      this.#youngBytes = 0;
    }
    this.#young.set(key, value);
    this.#youngBytes += (value !== null && this.layout.weigh?.(value)) || RECORD_BYTES;
  }
}

import fs from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Level } from 'level';
import { codeOf, isOutOfSpace, messageOf, tolerating } from '../../system/errors.js';
import { hex } from '../encoding.js';
import { damaged } from '../errors.js';
import { storeLocked } from '../lock.js';
import { ChangedKeys, type SavedKeys } from './changed-keys.js';
import { BATCH_PREFIX, CHANGED_KEY, firstOf, OWN_KEYS } from './layout.js';
import { dropTornEdit } from './leveldb/edits.js';
import { TableChecker } from './leveldb/tables.js';
import { type Entry, Snapshot } from './snapshot.js';
import { type Backing, type Batch, decodeValue, encodeValue, isIntact, type Layout, Table } from './table.js';

/** `level` types only what browsers have too. */
type Classic = Level<string, Buffer> & {
  location: string;
  compactRange(from: string, to: string): Promise<void>;
};

/** A batch is encoded this many records at a time, unless that many were encoded between requests since the last slice. */
const [SLICE_RECORDS, HEADWAY_RECORDS] = [200, 4];
/** Enough for both versions of some 70,000 files. */
const WIDE_CACHES = 8;
const NARROW_CACHES = 1 / 4;
const NOTHING = Buffer.alloc(0);

function levelAt(path: string, createIfMissing = false): Classic {
  const options = { keyEncoding: 'utf8', valueEncoding: 'buffer', maxOpenFiles: 400, createIfMissing };
  return new Level<string, Buffer>(path, options) as Classic;
}

async function openLevel(level: Classic, createIfMissing: boolean): Promise<void> {
  try {
    await level.open({ createIfMissing });
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    if (codeOf(cause) === 'LEVEL_LOCKED') {
      throw storeLocked();
    }
    if (isOutOfSpace(cause)) throw cause;
    if (codeOf(cause) === 'LEVEL_CORRUPTION' && tolerating(['ENOENT'], () => dropTornEdit(level.location)))
      return openLevel(level, createIfMissing);
    throw damaged(`the index cannot be opened: ${messageOf(cause)}`);
  }
}

function asDamage(error: unknown): unknown {
  const unreadable = ['LEVEL_CORRUPTION', 'LEVEL_IO_ERROR'].includes(codeOf(error) ?? '');
  return unreadable ? damaged(`the index cannot be read: ${messageOf(error)}`) : error;
}

function batchKey(batch: number): string {
  return BATCH_PREFIX + hex(batch);
}

/** The LevelDB index: tables that are written together, in atomic batches. */
export class Database {
  readonly #tables: Table<unknown, unknown>[] = [];
  /** Called whenever a record becomes dirty. */
  onChange: () => void = () => {};

  /** The records that the next batch would hold. */
  dirtyCount = 0;
  /** The number of the latest batch. Undefined if one has been lost, or they have no numbers. */
  batch: number | undefined;
  changed = new ChangedKeys();
  /** Whether the index on the disk holds `changed` as it is. */
  #hasSavedKeys = false;
  readonly #wantedSizes = { wide: 0, narrow: 0 };
  #unencoded: Table<unknown, unknown>[] = [];
  readonly #backing: Backing = {
    encoded: undefined,
    get: (key) => this.#get(key),
    keys: (from, before) => this.#keys(from, before),
    changed: () => {
      this.dirtyCount++;
      this.onChange();
    },
  };

  private constructor(
    private readonly level: Classic,
    private readonly checker: TableChecker,
  ) {}

  static async open(path: string, create: boolean): Promise<Database> {
    const checker = new TableChecker(path);
    // Once open, LevelDB may merge a damaged table into one whose checksums are right.
    await checker.check();
    const level = levelAt(path, create);
    await openLevel(level, create);
    const database = new Database(level, checker);
    try {
      await database.#readOwnKeys();
      return database;
    } catch (error) {
      await level.close();
      throw asDamage(error);
    }
  }

  /** LevelDB's own repair: it keeps the records that it can read, and drops the rest. The caller keeps a copy. */
  static async salvage(path: string): Promise<Database> {
    await (Level as unknown as { repair(path: string): Promise<void> })
      .repair(path)
      .catch((error: unknown) => {
        throw isOutOfSpace(error) ? error : asDamage(error);
      });
    // It moves the old logs and bad tables there, where no purge would reach their names.
    fs.rmSync(join(path, 'lost'), { recursive: true, force: true });
    // It leaves a table with a damaged block as it is, and only a compaction writes that again.
    const level = levelAt(path);
    await openLevel(level, false);
    await level.compactRange('\0', '~').finally(() => level.close());
    return Database.open(path, false);
  }

  get isOpen(): boolean {
    return this.level.status === 'open';
  }

  table<K, V>(layout: Layout<K, V>): Table<K, V> {
    const table = new Table(layout, this.#backing);
    this.#tables.push(table);
    return table;
  }

  /**
   * Writes the records that are dirty at the time of this call, once `ready` has resolved. One flush
   * at a time. The batch is synced: after a power cut LevelDB may otherwise keep a batch and lose an
   * earlier one.
   */
  async flush(ready: Promise<void>, isBulk = false): Promise<void> {
    const [batch, keys] = [this.level.batch(), [] as string[]];
    let written = false;
    try {
      const noting: Batch = {
        put: (key, value) => keys.push(key) && batch.put(key, value),
        del: (key) => keys.push(key) && batch.del(key),
      };
      ready.catch(() => {});
      this.dirtyCount = 0;
      for (const table of this.#tables) table.beginFlush(noting);
      await this.#encodeAll(keys);
      this.changed.writing(keys);
      if (this.#hasSavedKeys) batch.del(CHANGED_KEY);
      if (this.batch) batch.del(batchKey(this.batch)).put(batchKey(this.batch + 1), NOTHING);
      await ready;
      await batch.write({ sync: true });
      [written, this.#hasSavedKeys, this.batch] = [true, false, this.batch && this.batch + 1];
    } finally {
      this.#unencoded = [];
      this.changed.writing([]);
      for (const table of this.#tables) table.endFlush(written, isBulk && this.#wantedSizes.wide === 0);
      await batch.close();
    }
  }

  /** `wide` is for work that passes over the same records several times, and `narrow` for one pass over very many. Returns the function that ends it. */
  resizeCaches(size: 'wide' | 'narrow'): () => void {
    const wanted = this.#wantedSizes;
    const count = (change: number): void => {
      wanted[size] += change;
      const width = wanted.wide > 0 ? WIDE_CACHES : wanted.narrow > 0 ? NARROW_CACHES : 1;
      if (width < 1) this.dropEncoded();
      for (const table of this.#tables) table.setWidth(width);
    };
    count(1);
    return () => count(-1);
  }

  /** What it held is then read from the disk. */
  dropEncoded(): void {
    this.#backing.encoded = undefined;
  }

  /** Goes on with the batch that a flush is making, if one is. It is for time that would otherwise be spent waiting. */
  encodeSome(count: number): void {
    while (this.#unencoded.length > 0 && (count = this.#unencoded.at(-1)!.encodeSome(count)) > 0)
      this.#unencoded.pop();
  }

  /** Declares the index whole, as of this batch. */
  async renumber(number: number): Promise<void> {
    const batch = this.level.batch();
    for (const key of await this.level.keys({ gte: OWN_KEYS }).all()) batch.del(key);
    await batch.put(batchKey(0), NOTHING).put(batchKey(number), NOTHING).write({ sync: true });
    [this.batch, this.changed, this.#hasSavedKeys] = [number, new ChangedKeys(), false];
  }

  /** Writes records as a manifest has them, into an index that has no tables yet. */
  async load(batches: AsyncIterable<Entry[]>): Promise<void> {
    for await (const entries of batches) {
      const batch = this.level.batch();
      for (const [key, value] of entries) void (value ? batch.put(key, value as Buffer) : batch.del(key));
      await batch.write({ sync: true });
    }
  }

  /** So that the next manifest costs only what has changed, even if another process writes it. */
  async saveChangedKeys(): Promise<void> {
    const saved = !this.#hasSavedKeys && this.changed.saved();
    if (saved)
      await this.level.put(CHANGED_KEY, Buffer.from(encodeValue(CHANGED_KEY, [this.batch, saved])), {
        sync: true,
      });
  }

  snapshot(): Snapshot {
    return new Snapshot(this.level);
  }

  /** Throws if one of LevelDB's tables is damaged. */
  checkTables(): Promise<void> {
    return this.checker.check();
  }

  /** After one failed write LevelDB refuses all others, until it is opened again. */
  async reopen(): Promise<void> {
    await this.level.close();
    await openLevel(this.level, false);
  }

  /** Rewrites the index's files without the records that were replaced or deleted. */
  compact(): Promise<void> {
    return this.level.compactRange('\0', '~');
  }

  close(): Promise<void> {
    return this.level.close();
  }

  /** The keys of the records on the disk that fail their checksums. */
  async *damagedKeys(): AsyncGenerator<string> {
    try {
      for await (const [key, bytes] of this.level.iterator({ lt: OWN_KEYS }))
        if (!isIntact(key, bytes)) yield key;
    } catch (error) {
      throw asDamage(error);
    }
  }

  /** While requests come, the time after their replies is enough for it, and no caller has to wait. */
  async #encodeAll(encoded: string[]): Promise<void> {
    this.#unencoded = [...this.#tables];
    for (let before = encoded.length; ; await setImmediate()) {
      if (encoded.length - before < HEADWAY_RECORDS) this.encodeSome(SLICE_RECORDS);
      if (this.#unencoded.length === 0) return;
      before = encoded.length;
    }
  }

  async #readOwnKeys(): Promise<void> {
    const [first, last, ...more] = await this.level.keys({ gt: BATCH_PREFIX }).all();
    if (first === batchKey(0) && last && more.length === 0) this.batch = firstOf(last.slice(1));
    const bytes = this.#get(CHANGED_KEY);
    const [batch, saved] = bytes ? (decodeValue(CHANGED_KEY, bytes) as [number, SavedKeys]) : [];
    if (saved && batch === this.batch) [this.changed, this.#hasSavedKeys] = [new ChangedKeys(saved), true];
  }

  #get(key: string): Buffer | undefined {
    try {
      return this.level.getSync(key);
    } catch (error) {
      throw asDamage(error);
    }
  }

  #keys(from: string, before: string): AsyncIterable<string[]> {
    const iterator = this.level.keys({ gte: from, lt: before });
    return (async function* () {
      try {
        for (let keys; (keys = await iterator.nextv(1000)).length > 0;) yield keys;
      } catch (error) {
        throw asDamage(error);
      } finally {
        await iterator.close();
      }
    })();
  }
}

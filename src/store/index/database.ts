import { Level } from 'level';
import { codeOf, EpochfsError, isOutOfSpace, messageOf, tolerating } from '../../system/errors.js';
import { damaged } from '../errors.js';
import { type Backing, isIntact, type Layout, Table } from './table.js';
import { dropTornEdit } from './torn-manifest.js';

/** `level` types only what browsers have too. */
type Classic = Level<string, Buffer> & {
  location: string;
  compactRange(from: string, to: string): Promise<void>;
};

async function openLevel(level: Classic, createIfMissing: boolean): Promise<void> {
  try {
    await level.open({ createIfMissing });
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    if (codeOf(cause) === 'LEVEL_LOCKED') {
      throw new EpochfsError('STORE_LOCKED', 'another process has the store open', 'wait for it to finish');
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

/** The LevelDB index: tables that are written together, in atomic batches. */
export class Database {
  readonly #tables: Table<unknown, unknown>[] = [];
  /** Called whenever a record becomes dirty. */
  onChange: () => void = () => {};

  private constructor(private readonly level: Classic) {}

  static async open(path: string, create: boolean): Promise<Database> {
    const options = {
      keyEncoding: 'utf8',
      valueEncoding: 'buffer',
      maxOpenFiles: 400,
      createIfMissing: create,
    };
    const level = new Level<string, Buffer>(path, options) as Classic;
    await openLevel(level, create);
    return new Database(level);
  }

  /** LevelDB's own repair: it keeps the records that it can read, and moves bad files to `lost/`. */
  static async repair(path: string): Promise<void> {
    await (Level as unknown as { repair(path: string): Promise<void> })
      .repair(path)
      .catch((error: unknown) => {
        throw isOutOfSpace(error) ? error : asDamage(error);
      });
  }

  get isOpen(): boolean {
    return this.level.status === 'open';
  }

  get dirtyCount(): number {
    return this.#tables.reduce((sum, table) => sum + table.dirtyCount, 0);
  }

  table<K, V>(layout: Layout<K, V>): Table<K, V> {
    const backing: Backing = {
      get: (key) => this.#get(key),
      keys: (from, before) => this.#keys(from, before),
      changed: () => this.onChange(),
    };
    const table = new Table(layout, backing);
    this.#tables.push(table);
    return table;
  }

  /**
   * Writes the records that are dirty at the time of this call, once `ready` has resolved. One flush
   * at a time. The batch is synced: after a power cut LevelDB may otherwise keep a batch and lose an
   * earlier one.
   */
  async flush(ready: Promise<void>): Promise<void> {
    const batch = this.level.batch();
    let written = false;
    try {
      for (const table of this.#tables) table.beginFlush(batch);
      await ready;
      await batch.write({ sync: true });
      written = true;
    } finally {
      for (const table of this.#tables) table.endFlush(written);
      await batch.close();
    }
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
      for await (const [key, bytes] of this.level.iterator()) if (!isIntact(key, bytes)) yield key;
    } catch (error) {
      throw asDamage(error);
    }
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

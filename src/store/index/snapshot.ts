import type { Level } from 'level';
import { BATCH_PREFIX, type Counters, firstOf, layouts, OWN_KEYS } from './layout.js';
import { decodeValue, failsChecksum, isIntact } from './table.js';

/** A record as it is stored, with its checksum. Null says that there is none. */
export type Entry = [key: string, value: Uint8Array | null];

const BATCH_RECORDS = 1000;
const BATCH_BYTES = 1 << 20;

function checked([key, value]: [string, Buffer | undefined]): Entry {
  if (value && !isIntact(key, value)) throw failsChecksum(key);
  return [key, value ?? null];
}

/** The index as one batch left it. A record that fails its checksum is never passed on. */
export class Snapshot {
  readonly #options: { snapshot: ReturnType<Level['snapshot']> };

  constructor(private readonly level: Level<string, Buffer>) {
    this.#options = { snapshot: level.snapshot() };
  }

  async marks(): Promise<{ batch: number } & Pick<Counters, 'position' | 'nextPack'>> {
    const [last] = await this.level
      .keys({ ...this.#options, gt: BATCH_PREFIX, reverse: true, limit: 1 })
      .all();
    const key = layouts.counters.prefix;
    const { position, nextPack } = decodeValue(key, await this.level.get(key, this.#options)) as Counters;
    return { batch: firstOf(last!.slice(1)), position, nextPack };
  }

  async *all(): AsyncGenerator<Entry[]> {
    const options = { ...this.#options, lt: OWN_KEYS, highWaterMarkBytes: BATCH_BYTES };
    const iterator = this.level.iterator(options);
    try {
      for (let entries; (entries = await iterator.nextv(BATCH_RECORDS)).length > 0;)
        yield entries.map(checked);
    } finally {
      await iterator.close();
    }
  }

  async *some(keys: Set<string>): AsyncGenerator<Entry[]> {
    const all = [...keys];
    for (let at = 0; at < all.length; at += BATCH_RECORDS) {
      const batch = all.slice(at, at + BATCH_RECORDS);
      yield (await this.level.getMany(batch, this.#options)).map((value, i) => checked([batch[i]!, value]));
    }
  }

  close(): Promise<void> {
    return this.#options.snapshot.close();
  }
}

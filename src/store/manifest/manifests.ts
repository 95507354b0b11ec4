import fs from 'node:fs';
import { join } from 'node:path';
import { syncPath } from '../../system/durable.js';
import { codeOf, tolerating } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import { packWorker } from '../data/pack-thread.js';
import { damaged } from '../errors.js';
import { CHANGED_KEYS_LIMIT } from '../index/changed-keys.js';
import type { Database } from '../index/database.js';
import type { Snapshot } from '../index/snapshot.js';
import {
  headName,
  type Layer,
  type Manifest,
  manifestsIn,
  packsOf,
  readHead,
  readHeads,
  writeHead,
} from './heads.js';
import { readLayer, writeLayer } from './layers.js';

type Pace = () => Promise<void> | undefined;

/**
 * Keeps in immutable files all that the index holds, so that the index is only a cache. A manifest shares the layers
 * of the one before it, and adds one with the records that have changed. One call at a time.
 */
export class Manifests {
  readonly directory: string;
  /** Undefined if there is none, or it is known to be damaged. */
  latest: Manifest | undefined;

  constructor(
    private readonly store: string,
    private readonly database: Database,
    private readonly salt: number,
  ) {
    this.directory = manifestsIn(store);
    const [latest] = readHeads(this.directory);
    if (latest && packsOf(latest).every((name) => fs.existsSync(join(this.directory, name))))
      this.latest = latest;
  }

  /** Describes the index as it is on the disk. With `afresh`, it shares nothing with earlier manifests. */
  async write(pace: Pace = breathe, afresh = false): Promise<Manifest> {
    const { database, directory, salt } = this;
    if (fs.mkdirSync(directory, { recursive: true, mode: 0o700 })) syncPath(this.store);
    await database.checkTables();
    const [changed, snapshot] = [
      database.changed.take(afresh ? undefined : this.latest?.batch),
      database.snapshot(),
    ];
    try {
      const layers = (changed && (await this.#extended(changed, snapshot, pace))) ?? [
        await writeLayer(directory, snapshot.all(), pace),
      ];
      const manifest = { ...(await snapshot.marks()), salt, layers };
      writeHead(directory, manifest);
      database.changed.countFrom(manifest.batch);
      return (this.latest = manifest);
    } finally {
      await snapshot.close();
    }
  }

  /** Reads all of the latest, and throws if that is damaged. The next one then shares nothing with it. */
  async check(): Promise<void> {
    const { latest, directory } = this;
    if (!latest) return;
    try {
      const head = join(directory, headName(latest));
      if (!readHead(head)) throw damaged(`${head} is damaged or missing`);
      for (const name of packsOf(latest)) await packWorker.call('checkWhole', join(directory, name));
    } catch (error) {
      if (codeOf(error) === 'STORE_DAMAGED') this.latest = undefined;
      throw error;
    }
  }

  /** The files that the latest does not need, heads first. */
  unneeded(): string[] {
    const needed = new Set(this.latest && [headName(this.latest), ...packsOf(this.latest)]);
    const names = (tolerating(['ENOENT'], () => fs.readdirSync(this.directory)) ?? []).filter(
      (name) => !needed.has(name),
    );
    const isHead = (name: string): number => Number(name.endsWith('.json'));
    return names.sort((a, b) => isHead(b) - isHead(a)).map((name) => join(this.directory, name));
  }

  /**
   * The new layer takes in those that are not much larger, so that there are few, and a record is written again only
   * a logarithmic number of times. Undefined if it is better, or necessary, to start afresh.
   */
  async #extended(keys: Set<string>, snapshot: Snapshot, pace: Pace): Promise<Layer[] | undefined> {
    const [first, ...later] = this.latest!.layers as [Layer, ...Layer[]];
    if (later.reduce((sum, { records }) => sum + records, keys.size) > first.records) return undefined;
    const takesIn = ({ records }: Layer): boolean =>
      records <= 2 * keys.size && records + keys.size <= CHANGED_KEYS_LIMIT;
    try {
      while (later.length > 0 && takesIn(later.at(-1)!))
        for await (const entries of readLayer(this.directory, later.pop()!))
          for (const [key] of entries) keys.add(key);
    } catch (error) {
      if (codeOf(error) === 'STORE_DAMAGED') return undefined;
      throw error;
    }
    return [first, ...later, await writeLayer(this.directory, snapshot.some(keys), pace)];
  }
}

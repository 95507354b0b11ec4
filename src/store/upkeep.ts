import fs from 'node:fs';
import type { CheckReport } from '../api/results/index.js';
import type { ByteString } from '../system/bytes.js';
import { EpochfsError } from '../system/errors.js';
import type { Requester } from '../system/tasks.js';
import { Fingerprint } from './data/fingerprint.js';
import type { Engine } from './engine.js';
import { unlessDamaged } from './errors.js';
import { keptIndexIn } from './format.js';
import { type CheckOptions, checkStore } from './fsck/check.js';
import { acceptLosses } from './fsck/losses.js';
import type { Collected, Collector } from './gc/collector.js';
import type { Effort } from './gc/job.js';
import {
  dropVersions,
  type OldVersion,
  type OldVersionQuery,
  type Spare,
  visitOldVersions,
} from './gc/old-versions.js';
import { findToPurge, type PurgeTargets } from './gc/purge-search.js';
import { measureSavings } from './gc/savings.js';
import { measureUsage, type OnHistory, type Usage } from './gc/usage.js';
import { Purge } from './purge.js';
import type { Epoch } from './types.js';
import type { View } from './view.js';

const CHECK_ATTEMPTS = 3;

/** In bytes. The last three are of the whole store. */
export interface Sizes {
  /** The file data of the tree, without holes. */
  liveBytes: number;
  /** What the store keeps beyond that, or has yet to collect, before the two savings. */
  historyBytes: number;
  deduplicatedBytes: number;
  compressedBytes: number;
}

/** The work that goes through the whole store: collecting, measuring, purging and checking. */
export class Upkeep {
  readonly #engine: Engine;
  readonly #collector: Collector;

  constructor(engine: Engine, collector: Collector) {
    this.#engine = engine;
    this.#collector = collector;
  }

  /** Roughly how many bytes have been overwritten or deleted since the store was opened. */
  get discardedBytes(): number {
    return this.#engine.state.streams.discarded;
  }

  /** Whether a reader keeps a state that could otherwise be collected. */
  get isWaitingForReaders(): boolean {
    return this.#collector.survivors.pins.epochs().some((epoch) => !this.keeps(epoch));
  }

  /** Whether this state would stay even if no reader had it. */
  keeps(epoch: Epoch): boolean {
    return this.#collector.survivors.isKept(epoch);
  }

  /** Whether recovery could not apply part of the journal, and nobody has accepted that yet. */
  get hasLosses(): boolean {
    return this.#engine.state.losses.size > 0;
  }

  /** Whether it may show an older state than it once had: after a loss, or a repair that is yet to be confirmed. */
  get mayBeBehind(): boolean {
    return this.hasLosses || keptIndexIn(this.#engine.directory) !== undefined;
  }

  /** Whether a pass in the background has left files for a later one to remove. */
  get hasLeftovers(): boolean {
    return !this.#collector.leftovers.isEmpty;
  }

  /** What had to be repaired when the store was opened, in words. */
  get repairs(): string[] {
    return this.#engine.repairs;
  }

  /** Calls `listener` whenever file data turns out to be damaged, and at once if opening has shown that. */
  onDamagedData(listener: () => void): void {
    this.#engine.state.streams.onDamage = listener;
    if (this.#engine.isJournalCut) listener();
  }

  /** Writes the manifest afresh if it is damaged, and says whether it did. */
  mendManifest(requester?: Requester): Promise<boolean> {
    const { manifests } = this.#engine;
    return this.#collector.exclusively(
      'complete',
      async (job) => {
        await unlessDamaged(manifests.check());
        if (this.#engine.isDescribed) return false;
        await unlessDamaged(this.#collector.leftovers.remove(job));
        return this.#engine.isDescribed;
      },
      requester,
    );
  }

  collect(effort: Effort, requester?: Requester): Promise<Collected> {
    return this.#collector.run(effort, requester);
  }

  sizesAt(epoch: Epoch): Sizes {
    const { journal, state } = this.#engine;
    const { referencedBytes, uniqueBytes, storedBytes, absentBytes = 0 } = state.counters;
    const journalBytes = journal
      .segments()
      .reduce((sum, segment) => sum + fs.statSync(journal.pathOf(segment)).size, 0);
    const liveBytes = state.epochs.bytesAt(epoch);
    return {
      liveBytes,
      historyBytes: Math.max(referencedBytes + journalBytes - liveBytes, 0),
      deduplicatedBytes: referencedBytes - uniqueBytes - absentBytes,
      compressedBytes: uniqueBytes - storedBytes,
    };
  }

  /** Each path is counted in itself and in the directories above it, down to `depth` components. */
  measureUsage(present: View, depth: number, onHistory: OnHistory = () => {}): Promise<Usage> {
    return this.#collector.paused(() => measureUsage(this.#engine, present, depth, onHistory));
  }

  /** Visits each version of a file that only spare states have. */
  visitOldVersions(query: OldVersionQuery, visit: (version: OldVersion) => void): Promise<void> {
    return this.#collector.paused(() => visitOldVersions(this.#engine, query, visit));
  }

  /** Lets go of the bytes of those that still only spare states have, and says how many those were. */
  dropVersions(spare: Spare, versions: readonly Pick<OldVersion, 'ino' | 'epoch'>[]): Promise<number> {
    return this.#collector.paused(() =>
      dropVersions(this.#engine, this.#collector.survivors.pins, spare, versions),
    );
  }

  /** The bytes on the disk that deleting each group of checkpoints would free, if those before it are deleted too. */
  measureSavings(groups: Epoch[][]): Promise<number[]> {
    return this.#collector.paused(() => measureSavings(this.#engine, groups));
  }

  /** What a purge of these paths would remove. */
  previewPurge(paths: ByteString[], requester?: Requester): Promise<PurgeTargets> {
    const [engine, { survivors }] = [this.#engine, this.#collector];
    return this.#collector.paused(() =>
      findToPurge({ engine, state: engine.state, survivors, requester }, paths),
    );
  }

  purge<T>(stages: (purge: Purge) => Promise<T>, requester?: Requester): Promise<T> {
    return this.#collector.exclusively(
      'exhaustive',
      (job) => stages(new Purge(this.#collector, job)),
      requester,
    );
  }

  /** Checks all that a checkpoint or a branch can see, and changes nothing. An index that was closed meanwhile looks damaged. */
  async check(options?: CheckOptions): Promise<CheckReport> {
    const { flusher, database } = this.#engine;
    for (let attempt = 0; attempt < CHECK_ATTEMPTS; attempt++) {
      await flusher.outage;
      const { outages } = flusher;
      database.dropEncoded();
      const narrow = database.resizeCaches('wide');
      const report = await this.#collector.paused(() => checkStore(this.#engine, options)).finally(narrow);
      if (report.ok || flusher.outages === outages) return report;
    }
    throw new EpochfsError(
      'NO_SPACE',
      "the store's disk keeps filling up during the check",
      'free some space there',
    );
  }

  /** Lets the files that lost a change be read as they are without it. Returns what it did. */
  acceptLosses(): Promise<string[]> {
    return acceptLosses(this.#engine);
  }

  /** An `earlier` one spares reading the same bytes twice. */
  fingerprint(earlier?: Fingerprint): Promise<Fingerprint> {
    return Fingerprint.of(this.#engine.journal, this.#engine.state.chunks, earlier);
  }

  /** Makes the next read of any file data go to the files that are on the disk now. */
  dropDataCaches(): void {
    const { journal, state } = this.#engine;
    journal.files.closeAll();
    state.chunks.files.closeAll();
    state.chunks.dropCache();
  }
}

import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { EpochfsError } from '../../system/errors.js';
import { breathe, Cancelled, Queue } from '../../system/tasks.js';
import type { Engine } from '../engine.js';
import { KEPT_INDEX_PREFIX } from '../format.js';
import { SEGMENT_SPAN } from '../journal/frames.js';
import { compactPacks } from './compaction.js';
import type { Job } from './job.js';
import { Roots } from './roots.js';
import { emptySegment, finishedSegments, removeSegments } from './segments.js';
import { sweepStreams } from './sweep.js';
import { collectVersions } from './versions.js';

/**
 * - `background`: gives way to the mounts. While they are busy it frees only what costs little.
 * - `complete`: goes on to the end, and leaves a little waste that is not worth rewriting a pack for.
 * - `exhaustive`: leaves no dead byte in any file.
 */
export type Effort = 'background' | 'complete' | 'exhaustive';

export interface Collected {
  erasedVersions: number;
  warnings: string[];
}

const MB = 1 << 20;
/** The mounts count as busy for this long after a request. */
export const QUIET_MS = 10_000;
const TOLERANCE = { background: 0.3, complete: 0.03, exhaustive: 0 };
/** A segment with no more live data than this is packed even while the mounts are busy. */
const CHEAP_BYTES = 4 * MB;
/** So is one of this age, or a mount that is never quiet would never be packed. */
const OVERDUE_MS = 10 * 60_000;
/** Looking into a segment costs something for each file in it, so this much must have died for each. */
const DISCARDED_PER_FILE = 256 << 10;
const LOW_SPACE_BYTES = 256 * MB;
/** Beside busy mounts, the collector rests this long after each slice of work. */
const REST_MS = 8;
/** It does so too beside a reader of up to this age, for whose command somebody is likely to be waiting. */
const YOUNG_READER_MS = 1000;

/** Frees what nothing can reach, and packs the rest. One run at a time. */
export class Collector {
  readonly #runs = new Queue();
  readonly roots: Roots;
  /** For each segment, how much had been discarded when it was last looked into. */
  readonly #examined = new Map<number, number>();
  #waiting = 0;
  #pauses = 0;
  #stopped = false;
  #collecting: Promise<Collected> | undefined;

  constructor(private readonly engine: Engine) {
    this.roots = new Roots(engine.state);
  }

  get #isBusy(): boolean {
    return performance.now() - this.engine.busyAt < QUIET_MS;
  }

  /** Must not be awaited inside `paused`, which it waits for. */
  run(effort: Effort): Promise<Collected> {
    return this.exclusively(effort, (job) => this.collect(job, effort));
  }

  /** Runs something that must not meet a collection. One in the background hurries to make way. */
  exclusively<T>(effort: Effort, task: (job: Job) => Promise<T>): Promise<T> {
    const { engine } = this;
    const urgent = Number(effort !== 'background');
    this.#waiting += urgent;
    const job: Job = {
      engine,
      state: engine.state,
      roots: this.roots,
      warnings: new Set(),
      pace: () => this.#pace(),
    };
    return this.#runs.run(() => task(job)).finally(() => (this.#waiting -= urgent));
  }

  /** Collection stands still while `task` runs. It is for work that reads dead epochs too, and must never wait for a client. */
  async paused<T>(task: () => Promise<T>): Promise<T> {
    this.#pauses++;
    try {
      return await task();
    } finally {
      this.#pauses--;
    }
  }

  /** For a task that runs `exclusively`. */
  collect(job: Job, effort: Effort): Promise<Collected> {
    return (this.#collecting = this.#collect(job, effort));
  }

  /** Ends the collection under way when it next gives way, and refuses others. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#collecting?.catch(() => {});
  }

  async #collect(job: Job, effort: Effort): Promise<Collected> {
    const { database, flusher } = this.engine;
    this.#requireTrustedIndex();
    await job.pace();
    const erasedVersions = await collectVersions(job);
    await sweepStreams(job, effort === 'exhaustive');
    if (effort === 'background' || this.engine.space.available < LOW_SPACE_BYTES)
      await this.#emptyCheapSegments(job, effort);
    if (this.engine.space.available < LOW_SPACE_BYTES) await compactPacks(job, 1);
    await this.#emptySegments(job, effort);
    await compactPacks(job, effort === 'background' && this.#isBusy ? 0.75 : TOLERANCE[effort]);
    if (effort !== 'background') {
      await flusher.flush();
      // A compaction that runs out of room makes LevelDB refuse writes.
      if (this.engine.space.free > LOW_SPACE_BYTES / 32) await database.compact();
    }
    return { erasedVersions, warnings: [...job.warnings] };
  }

  /** What a damaged index no longer mentions would look like garbage. */
  #requireTrustedIndex(): void {
    const { directory, state } = this.engine;
    const refuse = (cause: string, hint: string): never => {
      throw new EpochfsError('STORE_DAMAGED', `nothing is collected while ${cause}`, hint);
    };
    if (state.losses.size > 0)
      refuse('the journal has damage that is not repaired', 'run `epochfs fsck --repair`');
    const kept = fs.readdirSync(directory).find((name) => name.startsWith(KEPT_INDEX_PREFIX));
    if (kept)
      refuse('a repair has yet to be confirmed', `check your files, then delete ${join(directory, kept)}`);
  }

  async #emptyCheapSegments(job: Job, effort: Effort): Promise<void> {
    const { streams } = job.state;
    if (this.engine.space.available < LOW_SPACE_BYTES) this.#finishSegment(MB);
    const emptied: number[] = [];
    for (const segment of finishedSegments(job)) {
      const died = streams.discarded - (this.#examined.get(segment) ?? 0);
      const worthwhile =
        effort !== 'background' ||
        (died > 0 && died >= DISCARDED_PER_FILE * (await streams.inodesIn(segment)).length);
      if (!worthwhile) continue;
      this.#examined.set(segment, streams.discarded);
      if (await emptySegment(job, segment, CHEAP_BYTES)) emptied.push(segment);
    }
    await removeSegments(job, emptied);
    for (const segment of emptied) this.#examined.delete(segment);
  }

  async #emptySegments(job: Job, effort: Effort): Promise<void> {
    const { journal } = this.engine;
    if (effort !== 'background' || !this.#isBusy)
      this.#finishSegment(effort === 'background' ? CHEAP_BYTES : 0);
    for (const segment of finishedSegments(job)) {
      const isOverdue = (): boolean => Date.now() - fs.statSync(journal.pathOf(segment)).mtimeMs > OVERDUE_MS;
      if (effort === 'background' && (this.#waiting > 0 || (this.#isBusy && !isOverdue()))) return;
      if (await emptySegment(job, segment)) await removeSegments(job, [segment]);
      this.#examined.delete(segment);
    }
  }

  #finishSegment(ifLongerThan: number): void {
    const { journal } = this.engine;
    if (journal.recordsEnd % SEGMENT_SPAN > ifLongerThan) journal.rotate();
  }

  #pace(): Promise<void> | undefined {
    const { flusher } = this.engine;
    if (this.#stopped) throw new Cancelled('the store is closing');
    const wait =
      flusher.outage ?? (this.#pauses > 0 ? sleep(2) : (flusher.drain() ?? breathe(() => this.#rest())));
    return wait?.then(() => this.#pace());
  }

  #rest(): Promise<void> | undefined {
    const now = performance.now();
    const isInTheWay =
      now - this.engine.busyAt < REST_MS || this.roots.pins.hasReaderSince(now - YOUNG_READER_MS);
    return this.#waiting === 0 && isInTheWay ? sleep(REST_MS) : undefined;
  }
}

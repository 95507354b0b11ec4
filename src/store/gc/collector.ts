import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { EpochfsError } from '../../system/errors.js';
import { BACKGROUND, breathe, Cancelled, Queue } from '../../system/tasks.js';
import type { Engine } from '../engine.js';
import { unlessDamaged } from '../errors.js';
import { keptIndexIn } from '../format.js';
import { SEGMENT_SPAN } from '../journal/frames.js';
import { compactPacks } from './compaction.js';
import type { Effort, Job } from './job.js';
import { Leftovers, LOW_SPACE_BYTES } from './leftovers.js';
import { Survivors } from './survivors.js';
import { emptySegment, finishedSegments } from './segments.js';
import { sweepStreams } from './sweep.js';
import { collectVersions } from './versions.js';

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
/** Beside busy mounts, the collector rests this long after each slice of work. */
const REST_MS = 8;
/** It does so too beside a reader of up to this age, for whose command somebody is likely to be waiting. */
const YOUNG_READER_MS = 1000;

/** Frees what nothing can reach, and packs the rest. One run at a time. */
export class Collector {
  readonly #runs = new Queue();
  readonly survivors: Survivors;
  readonly leftovers = new Leftovers();
  /** For each segment, how much had been discarded when it was last looked into. */
  readonly #examined = new Map<number, number>();
  #waiting = 0;
  #pauses = 0;
  #stopped = false;
  #collecting: Promise<Collected> | undefined;

  constructor(private readonly engine: Engine) {
    this.survivors = new Survivors(engine.state);
  }

  get #isBusy(): boolean {
    return performance.now() - this.engine.busyAt < QUIET_MS;
  }

  /** Must not be awaited inside `paused`, which it waits for. */
  run(effort: Effort, requester = BACKGROUND): Promise<Collected> {
    return this.exclusively(effort, (job) => this.collect(job), requester);
  }

  /** Runs something that must not meet a collection. One in the background hurries to make way. */
  exclusively<T>(effort: Effort, task: (job: Job) => Promise<T>, requester = BACKGROUND): Promise<T> {
    const { engine } = this;
    const urgent = Number(effort !== 'background');
    this.#waiting += urgent;
    const job: Job = {
      engine,
      state: engine.state,
      survivors: this.survivors,
      effort,
      emptied: this.leftovers.segments,
      makeRoom: () => this.leftovers.removeIfPressing(job),
      warnings: new Set(),
      pace: () => this.#pace(),
    };
    return this.#runs.run(() => task(job), requester).finally(() => (this.#waiting -= urgent));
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
  collect(job: Job): Promise<Collected> {
    return (this.#collecting = this.#collect(job));
  }

  /** Ends the collection under way when it next gives way, and refuses others. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#collecting?.catch(() => {});
  }

  async #collect(job: Job): Promise<Collected> {
    const [{ database, flusher, manifests }, { effort }] = [this.engine, job];
    await this.#requireTrustedIndex();
    if (effort !== 'background') await unlessDamaged(manifests.check());
    await job.pace();
    const erasedVersions = await collectVersions(job);
    await sweepStreams(job, effort === 'exhaustive');
    if (effort === 'background' || this.engine.space.available < LOW_SPACE_BYTES)
      await this.#emptyCheapSegments(job);
    if (this.engine.space.available < LOW_SPACE_BYTES) await compactPacks(job, 1);
    await this.#emptySegments(job);
    await compactPacks(job, effort === 'background' && this.#isBusy ? 0.75 : TOLERANCE[effort]);
    await this.leftovers.remove(job, effort === 'exhaustive');
    if (effort !== 'background') {
      await flusher.flush();
      // A compaction that runs out of room makes LevelDB refuse writes.
      if (this.engine.space.free > LOW_SPACE_BYTES / 32) await database.compact();
    }
    return { erasedVersions, warnings: [...job.warnings] };
  }

  /** What a damaged index no longer mentions would look like garbage. */
  async #requireTrustedIndex(): Promise<void> {
    const { directory, state, database } = this.engine;
    await database.checkTables();
    const refuse = (cause: string, hint: string): never => {
      throw new EpochfsError('STORE_DAMAGED', `nothing is collected while ${cause}`, hint);
    };
    if (state.losses.size > 0)
      refuse('the journal has damage that is not repaired', 'run `epochfs fsck --repair`');
    const kept = keptIndexIn(directory);
    if (kept) refuse('a repair has yet to be confirmed', `check your files, then delete ${kept}`);
  }

  async #emptyCheapSegments(job: Job): Promise<void> {
    const [{ streams }, { effort }] = [job.state, job];
    if (this.engine.space.available < LOW_SPACE_BYTES) this.#finishSegment(MB);
    for (const segment of finishedSegments(job)) {
      const died = streams.discarded - (this.#examined.get(segment) ?? 0);
      const worthwhile =
        effort !== 'background' ||
        (died > 0 && died >= DISCARDED_PER_FILE * (await streams.inodesIn(segment)).length);
      if (!worthwhile) continue;
      this.#examined.set(segment, streams.discarded);
      if (await emptySegment(job, segment, CHEAP_BYTES)) this.#retire(segment);
      // Or the packs would take what room the writers have left.
      if (this.engine.space.available < 2 * this.engine.space.fileBytes) await job.makeRoom();
    }
    await job.makeRoom();
  }

  async #emptySegments(job: Job): Promise<void> {
    const [{ journal }, { effort }] = [this.engine, job];
    if (effort !== 'background' || !this.#isBusy)
      this.#finishSegment(effort === 'background' ? CHEAP_BYTES : 0);
    for (const segment of finishedSegments(job)) {
      const isOverdue = (): boolean => Date.now() - fs.statSync(journal.pathOf(segment)).mtimeMs > OVERDUE_MS;
      if (effort === 'background' && (this.#waiting > 0 || (this.#isBusy && !isOverdue()))) return;
      if (await emptySegment(job, segment)) this.#retire(segment);
      await job.makeRoom();
    }
  }

  #retire(segment: number): void {
    this.leftovers.segments.add(segment);
    this.#examined.delete(segment);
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
      now - this.engine.busyAt < REST_MS || this.survivors.pins.hasReaderSince(now - YOUNG_READER_MS);
    return this.#waiting === 0 && isInTheWay ? sleep(REST_MS) : undefined;
  }
}

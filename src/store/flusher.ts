import { setTimeout as sleep } from 'node:timers/promises';
import { isOutOfSpace } from '../system/errors.js';
import type { Log } from '../system/log.js';
import { SharedTask } from '../system/tasks.js';
import type { Database } from './index/database.js';
import { segmentOf } from './journal/frames.js';
import type { Journal } from './journal/journal.js';
import type { Space } from './space.js';
import type { State } from './tree/state.js';

const FLUSH_AFTER_MS = 1000;
/** A flush starts early at this many, which bounds the memory that they take. */
const BATCH_RECORDS = 4000;
/** Each batch writes nearly all pages of a wide directory again, so each of those lets it grow by this many. */
const RECORDS_PER_PAGE = 64;
/** Writeback starts this early, so that a checkpoint's sync has little left to do. */
const EARLY_SYNC_BYTES = 4 << 20;
/** Writers wait beyond this, which bounds what a checkpoint must sync, and how late unsynced work reaches the disk. */
const BACKLOG_BYTES = 64 << 20;
const REOPEN_AFTER_MS = 100;

/** Moves what is in memory to the disk in the background: first the journal, then the index. */
export class Flusher {
  readonly #task = new SharedTask(() => this.#flush());
  #timer: NodeJS.Timeout | undefined;
  #busy = false;
  #syncing: Promise<void> | undefined;
  #failed = false;
  /** Whether a bulk writer has been at work since the last batch. */
  #hasBulkWriter = false;
  #stopped = false;
  /** When the first change came that waits for a flush, and the first of those that are being written. */
  #waitingSince: number | undefined;
  #writingSince: number | undefined;
  /** Set while the index is being opened again, when nothing can be read from it. */
  outage: Promise<void> | undefined;
  /** How many of those there have been. */
  outages = 0;

  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
    private readonly state: State,
    private readonly space: Space,
    private readonly log: Log,
  ) {
    database.onChange = () => this.#schedule();
  }

  get lagSeconds(): number {
    const since = this.#writingSince ?? this.#waitingSince;
    return since === undefined ? 0 : (performance.now() - since) / 1000;
  }

  /** Called after each journal record. */
  appended(): void {
    this.#schedule();
    if (this.journal.unsyncedBytes > EARLY_SYNC_BYTES) void this.#syncEarly();
    if (!this.#busy && !this.#failed && this.database.dirtyCount > this.#batchRecords()) this.#start();
  }

  /** If this returns a promise, no request should be served until it has resolved. */
  hold(): Promise<void> | undefined {
    return (
      this.outage ??
      (this.journal.unsyncedBytes > BACKLOG_BYTES && !this.journal.hasFailed ? this.#syncEarly() : undefined)
    );
  }

  /** A bulk writer awaits this, so that it cannot outrun the disk. */
  drain(): Promise<void> | undefined {
    this.#hasBulkWriter = true;
    return this.database.dirtyCount > this.#batchRecords() + 2 * BATCH_RECORDS ? this.flush() : this.hold();
  }

  /** Resolves when the index on the disk holds all that has been done so far. Unlike a flush in the background, it may use up the reserve. */
  async flush(): Promise<void> {
    try {
      await this.#task.run();
    } catch (error) {
      if (this.#stopped || !isOutOfSpace(error) || !this.space.releaseReserve()) throw error;
      await this.#task.run();
    }
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #batchRecords(): number {
    return BATCH_RECORDS + Math.min(this.state.pages.dirtyCount * RECORDS_PER_PAGE, 12 * BATCH_RECORDS);
  }

  /** A failure is remembered by the journal, and reported by the next flush. */
  #syncEarly(): Promise<void> {
    return (this.#syncing ??= this.journal
      .sync()
      .catch(() => {})
      .finally(() => (this.#syncing = undefined)));
  }

  #schedule(): void {
    this.#waitingSince ??= performance.now();
    if (!this.#stopped) this.#timer ??= setTimeout(() => this.#start(), FLUSH_AFTER_MS);
  }

  #start(): void {
    this.#busy = true;
    const isNews = !this.#failed;
    this.#task
      .run()
      .catch((err: unknown) => {
        if (isNews) this.log.error({ err }, 'cannot write the index; the journal holds the changes');
      })
      .finally(() => (this.#busy = false));
  }

  async #flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // The index must move on from a finished segment, which collection may remove.
    const hasRotated = segmentOf(this.state.counters.position) < segmentOf(this.journal.recordsEnd);
    if (this.database.dirtyCount === 0 && this.journal.unsyncedBytes === 0 && !hasRotated) {
      this.#waitingSince = this.#writingSince = undefined;
      return;
    }
    try {
      if (this.#failed) await this.#reopen();
      await this.#write();
    } catch (error) {
      this.#failed = true;
      this.#schedule();
      throw error;
    }
  }

  /** The journal goes first: an index that is ahead of it would point at bytes that a power cut took. */
  async #write(): Promise<void> {
    this.state.cover(this.journal.recordsEnd);
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writingSince ??= this.#waitingSince;
    this.#waitingSince = undefined;
    const isBulk = this.#hasBulkWriter && this.database.dirtyCount > BATCH_RECORDS;
    this.#hasBulkWriter = false;
    await this.database.flush(this.journal.sync(), isBulk);
    this.#writingSince = undefined;
    this.#failed = false;
  }

  async #reopen(): Promise<void> {
    await this.journal.sync();
    // Opening writes a table, and an index that then fails to open could not even be read.
    this.space.requireRoomForIndex();
    this.outages++;
    const reopening = this.#reopenWhenPossible();
    this.outage = reopening.catch(() => {}).finally(() => (this.outage = undefined));
    await reopening;
  }

  /** Another program may take the room at the last moment. If the reserve does not do, requests wait for space. */
  async #reopenWhenPossible(): Promise<void> {
    for (;;) {
      try {
        return await this.database.reopen();
      } catch (error) {
        if (!isOutOfSpace(error) || this.#stopped) throw error;
        if (!(this.space.releaseReserve() || this.space.releaseReserve(0))) await sleep(REOPEN_AFTER_MS);
      }
    }
  }
}

import type { Ino, Link } from '../../store/index.js';
import { Changes } from './update/names.js';

/** An update starts when nothing has changed for this long. */
export const QUIET_MS = Number(process.env.EPOCHFS_QUIET_MS) || 5000;
/** One that took long, as for a large file that keeps changing, stretches that up to three times. */
const MOST_QUIET_MS = 3 * QUIET_MS;
/** During steady work, an update starts when the oldest change has waited this long. */
const STEADY_MS = 36 * QUIET_MS;
/** Updates then take no more than about one part in this many of the time. */
const DUTY = 10;
/** After a failure, the wait doubles up to this. */
const MOST_RETRY_MS = 120 * QUIET_MS;
/** Past this many changes it is cheaper to look at everything than to remember them. */
const MAX_CHANGES = 200_000;

/** What has changed since the originals were last updated, and the timer for the next update. While it is empty it has none. */
export class Backlog {
  /** When the live tree last changed, by `performance.now`. */
  changedAt = -Infinity;
  /** Undefined stands for everything. */
  #changes: Changes | undefined = new Changes();
  #since = 0;
  /** Unlike `#since`, it lasts through an update that is under way or has failed. */
  #behindSince: number | undefined;
  #lastDuration = 0;
  #retryMs = 0;
  /** Set after a failure, until the next change. */
  #retryAt: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isRunning = false;
  #isClosed = false;

  constructor(private readonly update: () => Promise<void>) {}

  get isEmpty(): boolean {
    return this.#changes?.size === 0;
  }

  get lagSeconds(): number {
    return this.#behindSince === undefined ? 0 : (performance.now() - this.#behindSince) / 1000;
  }

  /** The originals now have all that was taken. */
  caughtUp(): void {
    this.#behindSince = this.isEmpty ? undefined : this.#since;
  }

  /** All of the inode's names are to be looked at, and `other` too, such as one that it has lost. */
  add(ino: Ino, other?: Link): void {
    this.#changed();
    this.#changes?.inos.add(ino);
    if (other) this.#changes?.names.add(other);
    if (this.#changes && this.#changes.size > MAX_CHANGES) this.#changes = undefined;
  }

  addEverything(): void {
    this.#changed();
    this.#changes = undefined;
  }

  has(ino: Ino): boolean {
    return this.#changes?.inos.has(ino) ?? false;
  }

  /** Empties it. */
  take(): Changes | undefined {
    const changes = this.#changes;
    this.#changes = new Changes();
    return changes;
  }

  /** What it holds has just failed, so there is no hurry unless something else changes. */
  backOff(): void {
    this.#retryMs = Math.min(2 * this.#retryMs || MOST_QUIET_MS, MOST_RETRY_MS);
    this.#since = performance.now();
    this.#retryAt = this.#since + this.#retryMs;
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #changed(): void {
    this.changedAt = performance.now();
    this.#behindSince ??= this.changedAt;
    if (this.isEmpty) this.#since = this.changedAt;
    if (this.#timer && this.#retryAt === undefined) return;
    this.#retryAt = undefined;
    this.#arm();
  }

  #dueIn(): number {
    const rest = DUTY * this.#lastDuration;
    const whenQuiet = this.changedAt + Math.min(Math.max(QUIET_MS, rest), MOST_QUIET_MS);
    return (
      (this.#retryAt ?? Math.min(whenQuiet, this.#since + Math.max(STEADY_MS, rest))) - performance.now()
    );
  }

  #arm(): void {
    if (this.#isRunning || this.#isClosed) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#wake(), Math.max(this.#dueIn(), QUIET_MS / 10)).unref();
  }

  async #wake(): Promise<void> {
    this.#timer = undefined;
    if (!this.isEmpty && this.#dueIn() <= 0) {
      const start = performance.now();
      this.#isRunning = true;
      await this.update();
      [this.#isRunning, this.#lastDuration] = [false, performance.now() - start];
    }
    if (this.isEmpty) [this.#retryMs, this.#retryAt] = [0, undefined];
    else this.#arm();
  }
}

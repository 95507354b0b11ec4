import { cString, requireAddon } from '../../system/addon.js';
import { tolerating } from '../../system/errors.js';
import type { Ino } from '../types.js';
import { MAX_TABLE_BYTES } from './open-tables.js';

/** A place in a journal segment or a pack. */
export type Spot = [path: string, offset: number];
/** A negative offset counts from the end of the file. */
type Stretch = [...start: Spot, length: number];

export interface Placed {
  lengthOf(ino: Ino): number;
  /** Where the piece that holds this byte begins, if it is on the disk. */
  spotOf(ino: Ino, address: number): Spot | undefined;
}

/** Reads of one stream that have followed each other. The disk has been asked for all before `asked`. */
interface Run {
  ino: Ino;
  start: number;
  end: number;
  asked: number;
}

const MB = 1 << 20;
/** A run must be this long. The next step is asked for once it is nearer than the run is long. */
const [MIN_RUN_BYTES, MAX_AHEAD_BYTES] = [2 * MB, 32 * MB];
const STEP_BYTES = 8 * MB;
/** The most that a step takes on the disk, with the records between its pieces, if it lies together. */
const SPAN_BYTES = 9 * MB;
const MAX_RUNS = 8;
/** Syncs and the index need the thread pool too. */
const MAX_JOBS = 2;

/** What lies between the two ends of a step. It is nothing if they show that its bytes are scattered. */
function stretchesBetween([path, from]: Spot, [lastPath, to]: Spot): Stretch[] {
  if (path === lastPath) return to > from && to - from <= SPAN_BYTES ? [[path, from, to - from]] : [];
  if (to > SPAN_BYTES) return [];
  return [
    [path, from, SPAN_BYTES - to],
    [lastPath, 0, to],
    // A pack ends in its table of contents.
    [lastPath, -MAX_TABLE_BYTES, MAX_TABLE_BYTES],
  ];
}

/**
 * Keeps the disk at work while a large file is read through. The kernel's own reading ahead stands still during
 * each reply, and starts afresh in each segment and pack. This only fills the page cache, so reads check all as ever.
 */
export class ReadAhead {
  /** The one that went on last comes first. A file may have several readers. */
  readonly #runs: Run[] = [];
  #jobs = 0;

  constructor(private readonly streams: Placed) {}

  /** Notes that `[start, end)` of a stream has been read. */
  follow(ino: Ino, start: number, end: number): void {
    if (end < MB) return;
    const run = this.#extend(ino, start, end);
    const length = end - run.start;
    if (length < MIN_RUN_BYTES) return;
    const limit = Math.min(end + Math.min(length, MAX_AHEAD_BYTES), this.streams.lengthOf(ino) - 1);
    // Damage is for the read that meets it to report.
    for (; run.asked < limit && this.#jobs < MAX_JOBS; run.asked += STEP_BYTES)
      tolerating(['STORE_DAMAGED'], () => this.#ask(ino, run.asked, run.asked + STEP_BYTES));
  }

  #extend(ino: Ino, start: number, end: number): Run {
    const at = this.#runs.findIndex((run) => run.ino === ino && run.end === start);
    const run = at < 0 ? { ino, start, end, asked: end } : this.#runs.splice(at, 1)[0]!;
    run.end = end;
    run.asked = Math.max(run.asked, end);
    if (this.#runs.unshift(run) > MAX_RUNS) this.#runs.pop();
    return run;
  }

  #ask(ino: Ino, start: number, end: number): void {
    const first = this.streams.spotOf(ino, start);
    const last = this.streams.spotOf(ino, Math.min(end, this.streams.lengthOf(ino) - 1));
    for (const [path, offset, length] of first && last ? stretchesBetween(first, last) : []) {
      const job = requireAddon().cacheRange(cString(path), offset, length);
      this.#jobs++;
      void job.then(() => this.#jobs--);
    }
  }
}

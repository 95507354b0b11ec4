/** Among repeated lines, a run of changed ones could stand in several places. This puts it where git does. */
import type { Budget } from '../budget.js';

/** A run of changed lines. It swallows each other run that it comes to touch. */
class Run {
  start = 0;
  end = 0;
  /** How many unchanged lines come before it. */
  gap = 0;

  constructor(
    private readonly ids: Int32Array,
    private readonly changed: Uint8Array,
  ) {}

  /** Becomes the next run, if there is one. */
  next(): boolean {
    const start = this.changed.indexOf(1, this.end);
    if (start < 0) return false;
    this.gap += start - this.end;
    this.start = this.end = start;
    this.#swallow();
    return true;
  }

  up(): boolean {
    if (this.start === 0 || this.ids[this.start - 1] !== this.ids[this.end - 1]) return false;
    this.#move(-1, this.end - 1, this.start - 1);
    return true;
  }

  down(): boolean {
    if (this.end === this.ids.length || this.ids[this.start] !== this.ids[this.end]) return false;
    this.#move(1, this.start, this.end);
    return true;
  }

  #move(by: number, freed: number, taken: number): void {
    this.changed[freed] = 0;
    this.changed[taken] = 1;
    this.start += by;
    this.end += by;
    this.gap += by;
    this.#swallow();
  }

  #swallow(): void {
    while (this.start > 0 && this.changed[this.start - 1]) this.start--;
    while (this.end < this.changed.length && this.changed[this.end]) this.end++;
  }
}

/** A 1 for each number of unchanged lines after which changed ones follow. */
function gapsWithChanges(changed: Uint8Array): Uint8Array {
  const gaps = new Uint8Array(changed.length + 1);
  for (let line = 0, gap = 0; line < changed.length; line++) {
    if (changed[line]) gaps[gap] = 1;
    else gap++;
  }
  return gaps;
}

/** Moves a run up and down until it grows no more. It ends at its lowest gap, and this returns its highest. */
function sweep(run: Run, budget: Budget): number {
  for (;;) {
    const size = run.end - run.start;
    while (run.up());
    const highest = run.gap;
    while (run.down());
    budget.spend(4 * (run.gap - highest));
    if (run.end - run.start === size) return highest;
  }
}

/** Each run goes to the last place where it faces a change in the other file, or else as far down as it can. */
export function slide(ids: Int32Array, changed: Uint8Array, otherChanged: Uint8Array, budget: Budget): void {
  const faced = gapsWithChanges(otherChanged);
  for (const run = new Run(ids, changed); run.next();) {
    const highest = sweep(run, budget);
    let gap = run.gap;
    while (gap >= highest && !faced[gap]) gap--;
    if (gap >= highest) while (run.gap > gap) run.up();
  }
}

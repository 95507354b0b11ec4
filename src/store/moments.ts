import type { Engine } from './engine.js';
import type { MomentTable } from './tree/moment-table.js';
import type { Branch, Epoch, Moment } from './types.js';

/** Two clocks differ by this much without either having been set. */
const JITTER_MS = 100;

/** The states that branches have passed through. */
export class Moments {
  readonly #engine: Engine;
  readonly #table: MomentTable;
  /** The last reading of the clock, and `performance.now` at that time. */
  #read: [time: number, at: number];

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#table = engine.state.moments;
    this.#read = [this.all().at(-1)?.time ?? 0, performance.now()];
  }

  get count(): number {
    return this.#table.count;
  }

  /** Oldest first. */
  all(): Moment[] {
    return this.#table.all();
  }

  /** Oldest first, on whichever line the branch then was. */
  on({ id }: Branch): readonly Moment[] {
    return this.#table.on(id);
  }

  at(epoch: Epoch): Moment | undefined {
    return this.#table.at(epoch);
  }

  /** The machine's clock, except that this one goes on at its pace when that is set back. */
  now(): Pick<Moment, 'time' | 'skew'> {
    const [wall, at] = [Date.now(), performance.now()];
    const ahead = Math.round(this.#read[0] + at - this.#read[1] - wall);
    const skew = ahead > JITTER_MS ? ahead : 0;
    this.#read = [wall + skew, at];
    return { time: wall + skew, skew };
  }

  /** Seals the open epoch, which has been as it is `since` that time of the machine's clock. It is not synced. */
  seal(branch: Branch, since: number): void {
    const { time: now, skew } = this.now();
    const time = Math.max(Math.min(since + skew, now), this.on(branch).at(-1)?.time ?? 0);
    this.#engine.commit(['moment', branch.id, this.#engine.state.counters.nextEpoch, time, skew]);
  }

  /** They no longer stand for a whole tree, so that `Upkeep.dropVersions` may take files from them. */
  markPartial(moments: readonly Moment[]): void {
    if (moments.length > 0) this.#engine.commit(['partial-moments', moments.map(({ epoch }) => epoch)]);
  }

  delete(moments: readonly Moment[]): void {
    if (moments.length > 0) this.#engine.commit(['delete-moments', moments.map(({ epoch }) => epoch)]);
  }
}

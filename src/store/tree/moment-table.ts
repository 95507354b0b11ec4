import type { Database } from '../index/database.js';
import { layouts } from '../index/layout.js';
import type { Table } from '../index/table.js';
import type { BranchId, Epoch, Moment } from '../types.js';

/** The times of sealed epochs. */
export class MomentTable {
  readonly #table: Table<Epoch, Moment>;
  readonly #byEpoch = new Map<Epoch, Moment>();
  readonly #byBranch = new Map<BranchId, Moment[]>();

  constructor(database: Database) {
    this.#table = database.table(layouts.moments);
  }

  /** A repair may have left out an epoch or a branch that one names. */
  async load(isWhole: (moment: Moment) => boolean): Promise<void> {
    for (const [epoch, moment] of (await this.#table.all()).sort(([a], [b]) => a - b)) {
      if (isWhole(moment)) this.#enter(moment);
      else this.#table.delete(epoch);
    }
  }

  get count(): number {
    return this.#byEpoch.size;
  }

  /** Oldest first. */
  all(): Moment[] {
    return [...this.#byEpoch.values()];
  }

  /** Oldest first. */
  on(branch: BranchId): readonly Moment[] {
    return this.#byBranch.get(branch) ?? [];
  }

  at(epoch: Epoch): Moment | undefined {
    return this.#byEpoch.get(epoch);
  }

  add(moment: Moment): void {
    this.#enter(moment);
    this.#table.put(moment.epoch, moment);
  }

  markPartial(epochs: readonly Epoch[]): void {
    for (const moment of epochs.flatMap((epoch) => this.at(epoch) ?? []))
      this.#table.put(moment.epoch, Object.assign(moment, { partial: true }));
  }

  delete(epochs: readonly Epoch[]): void {
    for (const epoch of epochs) if (this.#byEpoch.delete(epoch)) this.#table.delete(epoch);
    this.#byBranch.clear();
    for (const moment of this.all()) this.#enter(moment);
  }

  #enter(moment: Moment): void {
    this.#byEpoch.set(moment.epoch, moment);
    if (!this.#byBranch.get(moment.branch)?.push(moment)) this.#byBranch.set(moment.branch, [moment]);
  }
}

import type { Database } from './database.js';
import { layouts } from './layout.js';
import type { Naming } from './records.js';
import type { Table } from './table.js';
import type { Checkpoint, CheckpointDetails, Epoch } from './types.js';

/** The names of sealed epochs. Messages and metadata stay in the index until they are asked for. */
export class Checkpoints {
  readonly #table: Table<Epoch, Checkpoint>;
  readonly #details: Table<Epoch, CheckpointDetails>;
  readonly #byEpoch = new Map<Epoch, Checkpoint>();
  readonly #byName = new Map<string, Checkpoint>();
  readonly #bySlot = new Map<number, Checkpoint>();
  /** Rises whenever a checkpoint comes or goes. */
  revision = 0;

  constructor(database: Database) {
    this.#table = database.table(layouts.checkpoints);
    this.#details = database.table(layouts.details);
  }

  async load(): Promise<void> {
    const checkpoints = (await this.#table.all()).map(([, checkpoint]) => checkpoint);
    for (const checkpoint of checkpoints.sort((a, b) => a.createdAt - b.createdAt || a.epoch - b.epoch)) {
      this.#enter(checkpoint);
    }
  }

  get count(): number {
    return this.#byEpoch.size;
  }

  /** Oldest first. */
  all(): Checkpoint[] {
    return [...this.#byEpoch.values()];
  }

  at(epoch: Epoch): Checkpoint | undefined {
    return this.#byEpoch.get(epoch);
  }

  named(name: string): Checkpoint | undefined {
    return this.#byName.get(name);
  }

  inSlot(slot: number): Checkpoint | undefined {
    return this.#bySlot.get(slot);
  }

  detailsOf(checkpoint: Checkpoint): CheckpointDetails {
    return this.#details.get(checkpoint.epoch) ?? { message: null, metadata: null };
  }

  add([checkpoint, details]: Naming): void {
    this.#enter(checkpoint);
    this.#table.put(checkpoint.epoch, checkpoint);
    this.#details.put(checkpoint.epoch, details);
  }

  pin(epoch: Epoch, pinned: boolean): void {
    const checkpoint = this.at(epoch);
    if (!checkpoint) return;
    checkpoint.pinned = pinned;
    this.#table.put(epoch, checkpoint);
  }

  delete(epoch: Epoch): void {
    const checkpoint = this.at(epoch);
    if (!checkpoint) return;
    this.#byEpoch.delete(epoch);
    this.#byName.delete(checkpoint.name);
    this.#bySlot.delete(checkpoint.slot);
    this.#table.delete(epoch);
    this.#details.delete(epoch);
    this.revision++;
  }

  #enter(checkpoint: Checkpoint): void {
    this.#byEpoch.set(checkpoint.epoch, checkpoint);
    this.#byName.set(checkpoint.name, checkpoint);
    this.#bySlot.set(checkpoint.slot, checkpoint);
    this.revision++;
  }
}

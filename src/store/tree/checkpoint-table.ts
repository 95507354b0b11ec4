import type { Database } from '../index/database.js';
import { layouts } from '../index/layout.js';
import type { Table } from '../index/table.js';
import type { Naming } from '../journal/records.js';
import type { BranchId, Checkpoint, CheckpointDetails, Epoch, Shared, StoredHandoff } from '../types.js';

function nameKey(branch: BranchId, name: string): string {
  return `${branch}/${name}`;
}

/** The names of sealed epochs. Messages and metadata stay in the index until they are asked for. */
export class CheckpointTable {
  readonly #table: Table<Epoch, Checkpoint>;
  readonly #details: Table<Epoch, CheckpointDetails>;
  readonly #byEpoch = new Map<Epoch, Checkpoint>();
  readonly #byName = new Map<string, Checkpoint>();
  readonly #bySlot = new Map<number, Checkpoint>();
  /** Rises whenever a checkpoint comes or goes. */
  revision = 0;
  /** Rises whenever that is not just a new one at the end of a line. */
  reorderings = 0;

  constructor(database: Database) {
    this.#table = database.table(layouts.checkpoints);
    this.#details = database.table(layouts.details);
  }

  async load(): Promise<void> {
    for (const [, checkpoint] of await this.#table.all()) this.#enter(checkpoint);
    this.sort();
  }

  /** For after one has been added that is not the newest. */
  sort(): void {
    const sorted = this.all().sort((a, b) => a.createdAt - b.createdAt || a.epoch - b.epoch);
    this.#byEpoch.clear();
    for (const checkpoint of sorted) this.#byEpoch.set(checkpoint.epoch, checkpoint);
    this.reorderings++;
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

  /** Names are unique within a branch. */
  named(name: string, branch: BranchId): Checkpoint | undefined {
    return this.#byName.get(nameKey(branch, name));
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

  share(epoch: Epoch, shared: Shared): void {
    const checkpoint = this.at(epoch);
    if (checkpoint) this.#table.put(epoch, Object.assign(checkpoint, { shared }));
  }

  attach(epoch: Epoch, label: string | null, handoff: StoredHandoff): void {
    const checkpoint = this.at(epoch);
    if (!checkpoint) return;
    this.#details.put(epoch, { ...this.detailsOf(checkpoint), handoff });
    this.#table.put(epoch, Object.assign(checkpoint, { label }));
  }

  move(checkpoint: Checkpoint, branch: BranchId, name: string): void {
    this.#byName.delete(nameKey(checkpoint.branch, checkpoint.name));
    this.#enter(Object.assign(checkpoint, { branch, name }));
    this.#table.put(checkpoint.epoch, checkpoint);
  }

  delete(epoch: Epoch): void {
    const checkpoint = this.at(epoch);
    if (!checkpoint) return;
    this.#byEpoch.delete(epoch);
    this.#byName.delete(nameKey(checkpoint.branch, checkpoint.name));
    this.#bySlot.delete(checkpoint.slot);
    this.#table.delete(epoch);
    this.#details.delete(epoch);
    this.reorderings++;
    this.revision++;
  }

  #enter(checkpoint: Checkpoint): void {
    this.#byEpoch.set(checkpoint.epoch, checkpoint);
    this.#byName.set(nameKey(checkpoint.branch, checkpoint.name), checkpoint);
    this.#bySlot.set(checkpoint.slot, checkpoint);
    this.revision++;
  }
}

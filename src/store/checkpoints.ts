import { EpochfsError } from '../system/errors.js';
import type { Engine } from './engine.js';
import type { Naming } from './journal/records.js';
import type { CheckpointTable } from './tree/checkpoint-table.js';
import type { State } from './tree/state.js';
import {
  type Branch,
  type Checkpoint,
  type CheckpointDetails,
  type Epoch,
  MAIN,
  type NewCheckpoint,
  NO_EPOCH,
  type Shared,
  SLOT_LIMIT,
  type StoredHandoff,
} from './types.js';

const REMEMBERED_EPOCHS = 100_000;

function freeSlot({ checkpoints, counters }: State): number {
  if (checkpoints.count >= SLOT_LIMIT - 1) {
    throw new EpochfsError(
      'NO_SPACE',
      `the workspace has ${checkpoints.count} checkpoints, which is the limit`,
      'delete some',
    );
  }
  let slot = counters.nextSlot;
  while (slot === 0 || slot === SLOT_LIMIT || checkpoints.inSlot(slot)) slot = (slot + 1) % (SLOT_LIMIT + 1);
  return slot;
}

/** What a record that seals the branch's open epoch says of it. */
export function namingOf(state: State, branch: Branch, wanted: NewCheckpoint | undefined): Naming | null {
  if (!wanted) return null;
  const { name, kind, pinned, createdAt, session, turn, edge, message, metadata, only } = wanted;
  const { label, shared, handoff } = wanted;
  const slot = freeSlot(state);
  return [
    {
      name,
      epoch: branch.head,
      branch: branch.id,
      slot,
      kind,
      pinned,
      createdAt,
      session,
      turn,
      edge,
      label,
      shared,
    },
    { message, metadata, only, handoff },
  ];
}

/** The names of sealed epochs. */
export class Checkpoints {
  readonly #engine: Engine;
  readonly #table: CheckpointTable;
  /** The answers of `above`, since a day's moments may lie between two checkpoints. */
  #above = { known: new Map<Epoch, Checkpoint | undefined>(), reorderings: -1 };

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#table = engine.state.checkpoints;
  }

  /** Rises whenever a checkpoint comes or goes. */
  get revision(): number {
    return this.#table.revision;
  }

  /** Oldest first. */
  all(): Checkpoint[] {
    return this.#table.all();
  }

  at(epoch: Epoch | undefined): Checkpoint | undefined {
    return this.#table.at(epoch ?? NO_EPOCH);
  }

  /** The nearest one that this epoch descends from. Its own does not count. */
  above(epoch: Epoch): Checkpoint | undefined {
    const [{ epochs }, { reorderings }] = [this.#engine.state, this.#table];
    if (this.#above.reorderings !== reorderings || this.#above.known.size > REMEMBERED_EPOCHS)
      this.#above = { known: new Map(), reorderings };
    const { known } = this.#above;
    let at = epoch;
    while (at !== NO_EPOCH && !known.has(at) && (at === epoch || !this.at(at))) at = epochs.parentOf(at);
    const found = (at === epoch ? undefined : this.at(at)) ?? known.get(at);
    known.set(epoch, found);
    return found;
  }

  inSlot(slot: number): Checkpoint | undefined {
    return this.#table.inSlot(slot);
  }

  /** Among the branch's own, whose names are unique. */
  named(name: string, branch = MAIN): Checkpoint | undefined {
    return this.#table.named(name, branch);
  }

  /** A branch's own checkpoints, and those that it was forked from and may read. Oldest first. */
  on({ id, fork, head }: Branch): Checkpoint[] {
    const { epochs } = this.#engine.state;
    const floor = fork?.floor ?? NO_EPOCH;
    return this.all().filter(
      ({ branch, epoch }) => branch === id || (fork !== null && epoch >= floor && epochs.sees(head, epoch)),
    );
  }

  /** The epochs at which the history of a fork that hides paths begins. */
  floors(): Epoch[] {
    return [...this.#engine.state.branches.values()].flatMap(({ fork }) => fork?.floor ?? []);
  }

  namedOn(branch: Branch, name: string): Checkpoint | undefined {
    const own = this.named(name, branch.id);
    return (
      own ?? (branch.fork ? this.on(branch).findLast((checkpoint) => checkpoint.name === name) : undefined)
    );
  }

  detailsOf(checkpoint: Checkpoint): CheckpointDetails {
    return this.#table.detailsOf(checkpoint);
  }

  /** Seals the branch's open epoch under a name, which must be free. */
  take(branch: Branch, wanted: NewCheckpoint): Checkpoint {
    const [{ state }, epoch] = [this.#engine, branch.head];
    this.#engine.commit(['seal', branch.id, state.counters.nextEpoch, namingOf(state, branch, wanted)]);
    return this.at(epoch)!;
  }

  /** Names a moment or a graft, in place of any name that it has. */
  name(branch: Branch, epoch: Epoch, wanted: NewCheckpoint): Checkpoint {
    this.#engine.commit(['name', namingOf(this.#engine.state, { ...branch, head: epoch }, wanted)!]);
    return this.at(epoch)!;
  }

  setPinned({ epoch }: Checkpoint, pinned: boolean): void {
    this.#engine.commit(['pin', epoch, pinned]);
  }

  setHandoff({ epoch }: Checkpoint, label: string | null, handoff: StoredHandoff): void {
    this.#engine.commit(['handoff', epoch, label, handoff]);
  }

  setShared({ epoch }: Checkpoint, shared: Shared): void {
    this.#engine.commit(['shared', epoch, shared]);
  }

  delete(checkpoints: readonly Checkpoint[]): void {
    this.#engine.commit(['delete', checkpoints.map(({ epoch }) => epoch)]);
  }
}

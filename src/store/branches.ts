import { namingOf } from './checkpoints.js';
import type { Engine } from './engine.js';
import { type Edit, MUTATIONS, PAYLOAD } from './journal/edit.js';
import type { Carried, RedoUpdate } from './journal/records.js';
import type { State } from './tree/state.js';
import {
  type Branch,
  type BranchId,
  type Checkpoint,
  type Epoch,
  type Fork,
  type ForkSetUp,
  type Ino,
  MAIN,
  type NewCheckpoint,
  type SessionNumber,
  type TakenBack,
  type Touching,
  type Undone,
  type Unmerged,
} from './types.js';

/** What a rollback and an application have in common. */
export interface Switch {
  /** Makes the state that is left a checkpoint. */
  save?: NewCheckpoint;
  /** The entries of the branch's redo list that this reverses. */
  redone?: readonly Undone[];
  /** What it adds to that list. */
  undone?: readonly Undone[];
}

export interface Rollback extends Switch {
  /** Which of the files that it changes are to get a fresh mtime. */
  touch: Touching;
  /** An edit of the target's tree, which brings along what the rollback must leave as it is. */
  carried?: Edit;
}

export interface Application extends Switch {
  session: SessionNumber;
  takenBack?: TakenBack;
  /** The state that its files come from. */
  madeFrom?: Epoch;
  /** It counts as what the session's processes write, and so is a part of its turn. */
  isWork?: boolean;
  /** The fork that the changes come from, and the state that it was in. */
  merged?: { branch: BranchId; epoch: Epoch; kept?: Unmerged };
}

function redoUpdateOf(branch: Branch, { redone = [], undone = [] }: Switch): RedoUpdate {
  return { redone: redone.map((entry) => branch.redo.indexOf(entry)), undone: [...undone] };
}

/** The workspace's own branch and its forks. Each change is one journal record, so a crash leaves all of it or none. */
export class Branches {
  readonly #engine: Engine;
  readonly #state: State;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#state = engine.state;
  }

  get main(): Branch {
    return this.#state.branch(MAIN);
  }

  all(): Branch[] {
    return [...this.#state.branches.values()];
  }

  find(id: BranchId): Branch | undefined {
    return this.#state.branches.get(id);
  }

  /** Whether an edit was made for this request of the kernel's, perhaps by a server that then died. */
  hasApplied({ id }: Branch, request: number): boolean {
    const { requests, move } = this.#state.branch(id);
    return requests.includes(request) || move === request;
  }

  /** A sealed epoch that equals the live tree. It has no name, so pin it before anything is awaited. */
  freeze(branch: Branch): Epoch {
    const { epochs } = this.#state;
    if (epochs.hasChanges(branch.head)) this.#engine.commit(['seal', branch.id, this.#nextEpoch, null]);
    return epochs.parentOf(branch.head);
  }

  /** Seals the open epoch as a boundary, so that its writers stay apart from the next. */
  sealBoundary(branch: Branch): void {
    this.#engine.commit(['seal', branch.id, this.#nextEpoch, null, true]);
  }

  /** The epoch that last changed an inode of the live tree. */
  lastChangeOf({ head }: Branch, ino: Ino): Epoch {
    return this.#state.inodes.sourceOf(head, ino);
  }

  /** Who has changed an inode since an epoch that the branch descends from: for each version, newest first. */
  *writersSince({ head }: Branch, ino: Ino, since: Epoch): Generator<readonly SessionNumber[]> {
    for (const epoch of this.#state.inodes.sourcesBetween(head, since, ino))
      yield this.#state.inodes.version(epoch, ino).writers;
  }

  /** Makes the live tree the target's. The branch has a `former` state until it is marked as settled. */
  rollBack(branch: Branch, target: Epoch, rollback: Rollback): void {
    const [naming, redo] = [namingOf(this.#state, branch, rollback.save), redoUpdateOf(branch, rollback)];
    this.#engine.commit([
      'rollback',
      branch.id,
      this.#nextEpoch,
      naming,
      target,
      rollback.touch,
      redo,
      this.#carried(rollback.carried),
    ]);
  }

  /** Applies an edit that the kernel did not ask for, in an epoch of its own. It must be settled like a rollback. `between` is called as it goes, and may edit other branches. */
  apply(branch: Branch, edit: Edit, application: Application, between?: () => void): void {
    if (edit[PAYLOAD]) throw new Error('an application cannot write');
    const { save, session, takenBack: resumes, merged, madeFrom, isWork } = application;
    const undone = application.undone?.map((entry) => ({ ...entry, applied: this.#nextEpoch }));
    const [time, steps, travel] = [
      this.#engine.now(),
      edit[MUTATIONS],
      redoUpdateOf(branch, { ...application, undone }),
    ];
    const naming = namingOf(this.#state, branch, save);
    const changes = { session, resumes, travel, merged, madeFrom, isWork, time, steps };
    this.#engine.commit(['apply', branch.id, this.#nextEpoch, naming, changes], undefined, between);
  }

  /** The kernel's caches no longer hold the former state. */
  markSettled({ id }: Branch): void {
    this.#engine.commit(['settled', id]);
  }

  /** For a new kernel connection: nothing is open or cached, and request ids start again. */
  connect({ id }: Branch): void {
    this.#engine.commit(['connect', id, this.#nextEpoch]);
  }

  /** `carried` is an edit of its base's tree, as for a rollback. */
  openFork(fork: Omit<Fork, 'merged' | 'start' | 'setUp'>, carried?: Edit): Branch {
    const id = this.#state.counters.nextBranch;
    this.#engine.commit(['fork', id, this.#nextEpoch, { ...fork, merged: [] }, this.#carried(carried)]);
    return this.#state.branch(id);
  }

  /** Records what setting up a fork has changed. It then has nothing left to hide. */
  setUpFork({ id }: Branch, setUp: ForkSetUp): void {
    this.#engine.commit(['set-up', id, setUp]);
  }

  /** Its checkpoints pass to its origin, under `newNames` where those clash. `last` names its last state, which is returned. */
  closeFork(
    branch: Branch,
    last: NewCheckpoint | undefined,
    newNames: ReadonlyMap<Epoch, string>,
  ): Checkpoint | undefined {
    this.#engine.commit(['close', branch.id, namingOf(this.#state, branch, last), [...newNames]]);
    return this.#state.checkpoints.at(branch.head);
  }

  #carried(edit: Edit | undefined): Carried | null {
    return edit && !edit.isEmpty ? [this.#engine.now(), edit[MUTATIONS]] : null;
  }

  get #nextEpoch(): Epoch {
    return this.#state.counters.nextEpoch;
  }
}

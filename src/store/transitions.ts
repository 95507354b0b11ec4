/** How the journal records that concern whole epochs change a branch. */
import { Edit } from './edit.js';
import type { JournalRecord, Naming, Travel } from './records.js';
import type { State } from './state.js';
import { type Branch, type Epoch, NO_EPOCH } from './types.js';

type RecordOf<Kind> = Extract<JournalRecord, readonly [Kind, ...unknown[]]>;

const MAX_REDO = 100;
const MAX_MERGES = 20;

export function newBranch(id: number, head: Epoch, limbo: Epoch): Branch {
  return {
    id,
    head,
    limbo,
    former: NO_EPOCH,
    touch: false,
    requests: [],
    redo: [],
    edited: false,
    fork: null,
  };
}

/** Seals the open epoch, and opens `child` below `parent`. */
export function seal(
  state: State,
  branch: Branch,
  naming: Naming | null,
  child: Epoch,
  parent = branch.head,
): void {
  branch.edited ||= state.epochs.hasChanges(branch.head);
  if (naming) {
    state.checkpoints.add([{ ...naming[0], epoch: branch.head }, naming[1]]);
    state.counters.nextSlot = naming[0].slot + 1;
    if (branch.edited && naming[0].kind !== 'safety') branch.redo = [];
  }
  branch.head = state.openEpoch(child, parent);
}

function travel(branch: Branch, former: Epoch, { redone, undone }: Travel): void {
  branch.former = former;
  branch.redo = [...branch.redo.filter((_, i) => !redone.includes(i)), ...undone].slice(-MAX_REDO);
  branch.edited = false;
}

export function rollBack(
  state: State,
  branch: Branch,
  [, , child, naming, target, touch, moves]: RecordOf<'rollback'>,
): void {
  const former = branch.head;
  seal(state, branch, naming, child, target);
  branch.touch = touch;
  travel(branch, former, moves);
}

/** The steps get an epoch of their own, so that what the kernel must be told is the difference of two sealed ones. */
export function apply(
  state: State,
  branch: Branch,
  [, , child, naming, application]: RecordOf<'apply'>,
): void {
  const former = branch.head;
  seal(state, branch, naming, child);
  if (application.resumes) state.epochs.setResumption(child, application.resumes);
  new Edit(state, branch, application.session, application.time, 0).apply(application.steps);
  seal(state, branch, null, child + 1);
  travel(branch, former, application.travel);
  const merged = application.merged && state.branches.get(application.merged.branch);
  if (!merged?.fork) return;
  merged.fork.merged = [
    ...merged.fork.merged.slice(1 - MAX_MERGES),
    { state: application.merged!.epoch, into: child },
  ];
  branch.edited = true;
  state.saveBranch(merged);
}

export function openFork(state: State, [, id, head, fork]: RecordOf<'fork'>): void {
  const branch = newBranch(id, state.openEpoch(head, fork.base), state.openEpoch(head + 1, NO_EPOCH));
  state.saveBranch({ ...branch, fork });
  state.counters.nextBranch = id + 1;
}

/** Its checkpoints, and the forks made from it, pass to the branch that it came from. */
export function closeFork(state: State, branch: Branch, [, , naming, renames]: RecordOf<'close'>): void {
  const { origin, base } = branch.fork!;
  if (naming) {
    state.checkpoints.add([{ ...naming[0], epoch: branch.head }, naming[1]]);
    state.counters.nextSlot = naming[0].slot + 1;
  }
  const newNames = new Map(renames);
  for (const checkpoint of state.checkpoints.all().filter((checkpoint) => checkpoint.branch === branch.id)) {
    state.checkpoints.move(checkpoint, origin, newNames.get(checkpoint.epoch) ?? checkpoint.name);
  }
  for (const child of state.branches.values()) {
    if (child.fork?.origin !== branch.id) continue;
    const merged = branch.fork!.merged.filter((merge) => state.epochs.sees(child.head, merge.state));
    state.saveBranch(Object.assign(child, { fork: { ...child.fork, origin, base, merged } }));
  }
  state.removeBranch(branch);
}

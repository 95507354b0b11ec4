/** How the journal records that concern whole epochs change a branch. */
import type { Carried, Naming, RecordOf, RedoUpdate } from '../journal/records.js';
import { type BranchRecord, type Epoch, type ForkSetUp, NO_EPOCH, NO_SESSION, successor } from '../types.js';
import { Mutator } from './mutator.js';
import { newBranch, type State } from './state.js';

const MAX_REDO = 100;
const MAX_MERGES = 20;

function addCheckpoint(state: State, branch: BranchRecord, [checkpoint, details]: Naming): void {
  state.checkpoints.add([{ ...checkpoint, epoch: branch.head }, details]);
  state.counters.nextSlot = checkpoint.slot + 1;
}

/** Seals the open epoch, and opens `child` below `parent`. */
export function seal(
  state: State,
  branch: BranchRecord,
  naming: Naming | null,
  child: Epoch,
  parent = branch.head,
): void {
  branch.edited ||= state.epochs.hasChanges(branch.head);
  if (naming) addCheckpoint(state, branch, naming);
  if (naming && branch.edited && naming[0].kind !== 'safety') branch.redo = [];
  branch.head = state.openEpoch(child, parent);
}

export function sealMoment(
  state: State,
  branch: BranchRecord,
  [, id, child, time, skew]: RecordOf<'moment'>,
): void {
  state.moments.add({ epoch: branch.head, branch: id, time, skew });
  seal(state, branch, null, child);
}

export function nameEpoch({ checkpoints, counters }: State, naming: Naming): void {
  checkpoints.delete(naming[0].epoch);
  checkpoints.add(naming);
  checkpoints.sort();
  counters.nextSlot = naming[0].slot + 1;
}

export function graft(state: State, [, parent, child, time, mutations]: RecordOf<'graft'>): void {
  state.openEpoch(child, parent);
  if (parent === NO_EPOCH) state.makeRoot(child);
  new Mutator(state, { head: child, limbo: NO_EPOCH }, undefined, time, 0).apply(mutations, 'carry');
}

export function extend(state: State, [, epoch, time, mutations]: RecordOf<'extend'>): void {
  const { epochs } = state;
  const [before, below] = [epochs.bytesAt(epoch), [...epochs.childrenOf(epoch)]];
  new Mutator(state, { head: epoch, limbo: NO_EPOCH }, undefined, time, 0).apply(mutations, 'carry');
  for (const one of below) {
    epochs.grow(one, epochs.bytesAt(epoch) - before);
    below.push(...epochs.childrenOf(one));
  }
}

function carry(state: State, branch: BranchRecord, [time, mutations]: Carried): void {
  new Mutator(state, branch, NO_SESSION, time, 0).apply(mutations, 'carry');
}

/** After a rollback or an application, the kernel has yet to be told, and the redo list has changed. */
function leave(branch: BranchRecord, former: Epoch, { redone, undone }: RedoUpdate): void {
  branch.former = former;
  branch.redo = [...branch.redo.filter((_, i) => !redone.includes(i)), ...undone].slice(-MAX_REDO);
  branch.edited = false;
}

export function rollBack(
  state: State,
  branch: BranchRecord,
  [, , child, naming, target, touch, redo, carried]: RecordOf<'rollback'>,
): void {
  const former = branch.head;
  seal(state, branch, naming, child, target);
  if (carried) {
    carry(state, branch, carried);
    seal(state, branch, null, successor(child));
  }
  branch.touch = touch;
  leave(branch, former, redo);
}

/** The mutations get an epoch of their own, so that what the kernel must be told is the difference of two sealed ones. */
export function apply(
  state: State,
  branch: BranchRecord,
  [, , child, naming, application]: RecordOf<'apply'>,
  between?: () => void,
): void {
  const former = branch.head;
  seal(state, branch, naming, child);
  if (application.resumes) state.epochs.setTakenBack(child, application.resumes);
  if (application.madeFrom) state.epochs.setMadeFrom(child, application.madeFrom);
  state.epochs.setBoundary(
    child,
    application.merged ? 'merge' : application.isWork ? 'writers' : 'application',
  );
  // Already now, since another branch may open an epoch between two mutations.
  const head = state.openEpoch(successor(child), child);
  new Mutator(state, branch, application.session, application.time, 0).apply(
    application.steps,
    'application',
    between,
  );
  state.epochs.grow(head, state.epochs.bytesAt(child) - state.epochs.bytesAt(head));
  branch.changedAt = application.time;
  branch.head = head;
  leave(branch, former, application.travel);
  const merged = application.merged && state.branches.get(application.merged.branch);
  if (!merged?.fork) return;
  merged.fork.merged = [
    ...merged.fork.merged.slice(1 - MAX_MERGES),
    { state: application.merged!.epoch, into: child, kept: application.merged!.kept },
  ];
  branch.edited = true;
  state.saveBranch(merged);
}

function dropBoundariesAbove({ epochs, checkpoints }: State, epoch: Epoch, limit = NO_EPOCH): void {
  for (let at = epoch; at > limit && !checkpoints.at(at); at = epochs.parentOf(at))
    epochs.setBoundary(at, undefined);
}

function dropBoundariesBelow({ epochs, checkpoints }: State, epoch: Epoch): void {
  const below = [...epochs.childrenOf(epoch)];
  for (const at of below) {
    if (checkpoints.at(at)) continue;
    epochs.setBoundary(at, undefined);
    below.push(...epochs.childrenOf(at));
  }
}

export function openFork(state: State, [, id, head, fork, carried]: RecordOf<'fork'>): void {
  const branch = newBranch(id, state.openEpoch(head, fork.base), state.openEpoch(successor(head), NO_EPOCH));
  state.saveBranch({ ...branch, fork });
  state.counters.nextBranch = successor(id);
  if (carried) carry(state, branch, carried);
}

export function setUpFork(branch: BranchRecord, setUp: ForkSetUp): void {
  branch.fork = { ...branch.fork!, ...setUp, hiding: [] };
}

/** Its checkpoints, and the forks made from it, pass to the branch that it came from. */
export function closeFork(
  state: State,
  branch: BranchRecord,
  [, , naming, renames]: RecordOf<'close'>,
): void {
  const { origin, base } = branch.fork!;
  if (naming) addCheckpoint(state, branch, naming);
  else dropBoundariesAbove(state, branch.head, base);
  const newNames = new Map(renames);
  for (const checkpoint of state.checkpoints.all().filter((checkpoint) => checkpoint.branch === branch.id)) {
    state.checkpoints.move(checkpoint, origin, newNames.get(checkpoint.epoch) ?? checkpoint.name);
  }
  for (const child of state.branches.values()) {
    if (child.fork?.origin !== branch.id) continue;
    const merged = branch.fork!.merged.filter((merge) => state.epochs.sees(child.head, merge.state));
    const setUp = [...(child.fork.setUp ?? []), ...(branch.fork!.setUp ?? [])];
    const start = child.fork.start ?? child.fork.base;
    state.saveBranch(Object.assign(child, { fork: { ...child.fork, origin, base, merged, start, setUp } }));
  }
  state.moments.delete(state.moments.on(branch.id).map(({ epoch }) => epoch));
  state.removeBranch(branch);
}

export function settle(branch: BranchRecord): void {
  branch.former = NO_EPOCH;
  branch.touch = false;
}

export function connect(state: State, branch: BranchRecord, limbo: Epoch): void {
  branch.limbo = state.openEpoch(limbo, NO_EPOCH);
  branch.requests = [];
  branch.move = 0;
}

/** An undo that led from or to a deleted checkpoint cannot be redone. */
export function deleteCheckpoints(state: State, epochs: readonly Epoch[]): void {
  const { checkpoints, branches } = state;
  for (const epoch of epochs) {
    dropBoundariesAbove(state, state.epochs.parentOf(epoch));
    dropBoundariesBelow(state, epoch);
  }
  for (const epoch of epochs) checkpoints.delete(epoch);
  for (const branch of branches.values()) {
    branch.redo = branch.redo.filter(({ state, target }) => checkpoints.at(state) && checkpoints.at(target));
    state.saveBranch(branch);
  }
}

import { LATEST } from '../api/names.js';
import type { Branch, Checkpoint, Epoch, Store } from '../store/index.js';
import { EpochfsError } from '../system/errors.js';

/** The checkpoints that `epoch` descends from, nearest first. Its own counts. */
export function* lineOf(store: Store, epoch: Epoch): Generator<Checkpoint, undefined> {
  for (const ancestor of store.epochs.lineage(epoch)) {
    const checkpoint = store.checkpoints.at(ancestor);
    if (checkpoint) yield checkpoint;
  }
}

export function parentOf(store: Store, checkpoint: Checkpoint): Checkpoint | undefined {
  return lineOf(store, store.epochs.parentOf(checkpoint.epoch)).next().value;
}

/** Whether the branch holds a state that no checkpoint does. */
export function hasUnsavedWork(store: Store, branch: Branch): boolean {
  const { epochs, checkpoints } = store;
  for (const epoch of epochs.lineage(branch.head)) {
    if (checkpoints.at(epoch)) return false;
    if (epochs.hasChanges(epoch)) return true;
  }
  return false;
}

/** `n` = 1 is the latest checkpoint on the branch's line. */
export function nthLatest(
  store: Store,
  branch: Branch,
  n: number,
  counts: (checkpoint: Checkpoint) => boolean = () => true,
): Checkpoint {
  let seen = 0;
  for (const checkpoint of lineOf(store, branch.head))
    if (counts(checkpoint) && ++seen === n) return checkpoint;
  throw notFound(seen === 0 ? 'there is none on this line yet' : `this line has only ${seen}`);
}

/** A label may repeat, and means the newest. */
export function labelled(store: Store, branch: Branch, label: string): Checkpoint | undefined {
  return store.checkpoints.on(branch).findLast((checkpoint) => checkpoint.label === label);
}

/** A REF that never means another checkpoint: no name holds a slash. */
export function idOf({ epoch }: Checkpoint): string {
  return `epoch/${epoch}`;
}

/** A checkpoint's name or id, a handoff's label, a unique prefix of a name, or `latest`. */
export function resolveRef(store: Store, branch: Branch, ref: string): Checkpoint {
  if (ref === LATEST) return nthLatest(store, branch, 1);
  const id = /^epoch\/(\d+)$/.exec(ref);
  const exact = id
    ? store.checkpoints.at(Number(id[1]) as Epoch)
    : (store.checkpoints.namedOn(branch, ref) ?? labelled(store, branch, ref));
  if (exact) return exact;
  const near = store.checkpoints.on(branch).filter(({ name }) => name.startsWith(ref));
  // Another fork's checkpoint can be named too, but only in full.
  const matches = near.length > 0 ? near : store.checkpoints.all().filter(({ name }) => name === ref);
  if (matches.length === 0) throw notFound(ref);
  if (matches.length === 1) return matches[0]!;
  const some = matches.slice(-5).map(({ name }) => name);
  throw new EpochfsError(
    'AMBIGUOUS_REF',
    `ambiguous checkpoint prefix '${ref}': ${matches.length} matches`,
    `give more of the name: ${some.join(', ')}${matches.length > some.length ? ', …' : ''}`,
  );
}

function notFound(what: string): EpochfsError {
  return new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    `checkpoint not found: ${what}`,
    '`epochfs list` shows the checkpoints',
  );
}

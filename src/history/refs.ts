import { LATEST } from '../api/names.js';
import type { Branch, Checkpoint, Epoch, Session, Store } from '../store/index.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { nearest, suggesting } from '../system/nearest.js';
import { asCheckpoint, momentAt } from './moments/resolve.js';
import { parseTime } from './moments/times.js';

const TURN_REF = /^(before|during|after)-turn-\d+$/;
/** How many of the checkpoints that a REF may mean are named, and how much of each one's message. */
const [LISTED, QUOTED_LENGTH] = [5, 50];

/** The checkpoints that `epoch` descends from, nearest first. Its own counts. A fork that hides paths begins a line. */
export function* lineOf(
  { checkpoints, epochs }: Pick<Store, 'checkpoints' | 'epochs'>,
  epoch: Epoch,
): Generator<Checkpoint, undefined> {
  const floor = Math.max(0, ...checkpoints.floors().filter((one) => epochs.sees(epoch, one)));
  for (
    let at = checkpoints.at(epoch) ?? checkpoints.above(epoch);
    at && at.epoch >= floor;
    at = checkpoints.above(at.epoch)
  )
    yield at;
}

export function parentOf(store: Store, checkpoint: Checkpoint): Checkpoint | undefined {
  if (store.checkpoints.floors().includes(checkpoint.epoch)) return undefined;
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

/** The checkpoint or the moment at an epoch. */
export function stateAt(store: Pick<Store, 'checkpoints' | 'moments'>, epoch: Epoch): Checkpoint | undefined {
  const moment = store.moments.at(epoch);
  return moment ? asCheckpoint(store, moment) : store.checkpoints.at(epoch);
}

function isTime(ref: string): boolean {
  return tolerating(['INVALID_ARGUMENT'], () => parseTime(ref, Date.now())) !== undefined;
}

/** A turn's number ends where the REF does, and of a turn's ends only the last counts. */
function withPrefix(checkpoints: Checkpoint[], ref: string): Checkpoint[] {
  const isTurn = TURN_REF.test(ref);
  const matches = checkpoints.filter(
    ({ name }) => name.startsWith(ref) && !(isTurn && /\d/.test(name.charAt(ref.length))),
  );
  const keyOf = (one: Checkpoint): string => (one.edge === 'end' ? `${one.session}/${one.turn}` : idOf(one));
  return [...new Map(matches.map((one) => [keyOf(one), one])).values()];
}

/** Each session counts its turns from 1, so a turn's number never means that of another session. */
function settledBy(
  store: Store,
  session: Session | undefined,
  ref: string,
  matches: Checkpoint[],
): Checkpoint[] {
  const own = matches.filter((checkpoint) => session && checkpoint.session === session.number);
  if (own.length > 0) return own;
  if (!session?.turns || !TURN_REF.test(ref) || !matches.every(({ turn }) => turn)) return matches;
  throw new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    `checkpoint not found: session ${session.id} has no ${ref}`,
    `other sessions have ${candidates(store, matches)}`,
  );
}

/**
 * A checkpoint's name or id, a handoff's label, a unique prefix of a name, `latest`, or a time after an `@`. A prefix
 * need be unique only within `session`.
 */
export function resolveRef(store: Store, branch: Branch, ref: string, session?: Session): Checkpoint {
  if (ref === LATEST) return nthLatest(store, branch, 1);
  const id = /^epoch\/(\d+)$/.exec(ref);
  const exact = id
    ? stateAt(store, Number(id[1]) as Epoch)
    : (store.checkpoints.namedOn(branch, ref) ?? labelled(store, branch, ref));
  if (exact) return exact;
  const near = ref.startsWith('@') && isTime(ref) ? [] : withPrefix(store.checkpoints.on(branch), ref);
  // Another fork's checkpoint can be named too, but only in full.
  const found = near.length > 0 ? near : store.checkpoints.all().filter(({ name }) => name === ref);
  if (found.length === 0 && ref.startsWith('@')) return asCheckpoint(store, momentAt(store, branch, ref));
  if (found.length === 0) throw notFound(ref, nearest(ref, namesOn(store, branch)));
  const matches = settledBy(store, session, ref, found);
  if (matches.length === 1) return matches[0]!;
  throw new EpochfsError(
    'AMBIGUOUS_REF',
    `ambiguous checkpoint prefix '${ref}': ${matches.length} matches`,
    `give more of the name: ${candidates(store, matches)}`,
  );
}

function candidate(store: Store, checkpoint: Checkpoint): string {
  const session = store.sessions.numbered(checkpoint.session);
  const letters = [...(store.checkpoints.detailsOf(checkpoint).message ?? '')];
  const message = letters.slice(0, QUOTED_LENGTH).join('') + (letters.length > QUOTED_LENGTH ? '…' : '');
  const notes = [session && `session ${session.id}`, message && JSON.stringify(message)].filter(Boolean);
  return notes.length > 0 ? `${checkpoint.name} (${notes.join(', ')})` : checkpoint.name;
}

/** The newest first. */
function candidates(store: Store, matches: Checkpoint[]): string {
  const some = matches
    .slice(-LISTED)
    .reverse()
    .map((checkpoint) => candidate(store, checkpoint));
  return [...some, ...(matches.length > LISTED ? [`and ${matches.length - LISTED} older`] : [])].join('; ');
}

function namesOn(store: Store, branch: Branch): string[] {
  return [
    ...store.checkpoints.on(branch).flatMap(({ name, label }) => (label ? [name, label] : name)),
    LATEST,
  ];
}

function notFound(what: string, meant?: string): EpochfsError {
  return new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    `checkpoint not found: ${what}`,
    suggesting(meant, '`epochfs list` shows the checkpoints'),
  );
}

/**
 * The checkpoints at which turns begin and end. Nothing here waits, so that no request sees a checkpoint without the
 * session's record that goes with it. The caller flushes mapped pages before, and syncs afterwards.
 */
import type { Branch, Checkpoint, Session, Store } from '../store/index.js';
import { checkpointNow, type CheckpointRequest } from './checkpoint.js';
import { hasUnsavedWork } from './refs.js';
import { isTurnOpen, sessionsAtWork } from './sessions.js';

type Notes = Pick<CheckpointRequest, 'message' | 'metadata'>;
type Owner = NonNullable<Session['open']>;

const PREFIXES = { start: 'before', end: 'after', none: 'during' };
const CUT_SHORT = '-cut-short';

/** The name is the mark. Nobody chooses the name of a turn's edge. */
export function isCutShort({ name, edge }: Checkpoint): boolean {
  return edge === 'end' && name.includes(CUT_SHORT);
}

/** Of the session's latest turn. One that went on after it had ended has several ends, and this is the last. */
export function edgeOf(
  store: Store,
  { number, turns }: Session,
  edge: 'start' | 'end',
): Checkpoint | undefined {
  return store.checkpoints
    .all()
    .findLast((one) => one.session === number && one.turn === turns && one.edge === edge);
}

/** A checkpoint in the session's latest turn, or at an edge of it. */
export function markTurn(
  store: Store,
  branch: Branch,
  { number: session, turns: turn }: Session,
  {
    edge,
    kind = 'automatic',
    cutShort,
    ...notes
  }: Notes & Pick<CheckpointRequest, 'edge' | 'kind'> & { cutShort?: boolean },
): Checkpoint {
  const prefix = `${PREFIXES[edge ?? 'none']}-turn-${turn}${cutShort ? CUT_SHORT : ''}`;
  return checkpointNow(store, branch, { ...notes, prefix, kind, session, turn, edge });
}

/**
 * A checkpoint shows the changes since the one before it. So one that bears a prompt or a session, and holds none of
 * their work, is preceded by one that bears neither.
 */
export function saveChangesApart(store: Store, branch: Branch): void {
  if (!hasUnsavedWork(store, branch)) return;
  const [prefix, message] =
    sessionsAtWork(store, branch).length > 0
      ? ['meanwhile', 'Changes made while a turn was open']
      : ['edits', 'Changes made outside a turn'];
  checkpointNow(store, branch, { prefix, message, kind: 'safety' });
}

export function endTurn(
  store: Store,
  branch: Branch,
  session: Session,
  notes: Notes & { cutShort?: boolean },
): Checkpoint {
  const end = markTurn(store, branch, session, { ...notes, edge: 'end' });
  store.sessions.update({ ...session, open: null });
  return end;
}

/** Ends the session's open turn, of whose end nobody has told us. It keeps the prompt. */
export function cutTurnShort(store: Store, session: Session): void {
  const branch = store.branches.find(session.open!.branch);
  if (!branch) return store.sessions.update({ ...session, open: null });
  const start = edgeOf(store, session, 'start');
  const message = (start && store.checkpoints.detailsOf(start).message) ?? undefined;
  endTurn(store, branch, session, { message, cutShort: true });
}

/** The sessions whose open turns have outlived their processes. */
export function sessionsLeftOpen(store: Store): Session[] {
  return store.sessions.all().filter((session) => session.open && !isTurnOpen(session));
}

export function beginTurn(
  store: Store,
  branch: Branch,
  session: Session,
  open: Owner,
  notes: Notes,
): Checkpoint {
  if (session.open) cutTurnShort(store, session);
  saveChangesApart(store, branch);
  const begun = { ...session, turns: session.turns + 1, open };
  const start = markTurn(store, branch, begun, { ...notes, edge: 'start' });
  store.sessions.update(begun);
  return start;
}

/** Opens the session's latest turn again. Returns its start, or undefined unless this branch has that. */
export function resumeTurn(
  store: Store,
  branch: Branch,
  session: Session,
  open: Owner,
): Checkpoint | undefined {
  const start = edgeOf(store, session, 'start');
  if (start?.branch !== branch.id) return undefined;
  if (!session.open) saveChangesApart(store, branch);
  store.sessions.update({ ...session, open });
  return start;
}

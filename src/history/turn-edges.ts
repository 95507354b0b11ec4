/**
 * The checkpoints at which turns begin and end. Nothing here waits, so that no request sees a checkpoint without the
 * session's record that goes with it. The caller flushes mapped pages before, and syncs afterwards.
 */
import type { Branch, Checkpoint, Session, Store } from '../store/index.js';
import { checkpointNow, type CheckpointRequest, newCheckpoint } from './checkpoint.js';
import { hasUnsavedWork } from './refs.js';
import { isTurnOpen, sessionsAtWork } from './sessions.js';

type Notes = Pick<CheckpointRequest, 'message' | 'metadata'>;
type Owner = NonNullable<Session['open']>;

const PREFIXES = { start: 'before', end: 'after', none: 'during' };
const CUT_SHORT = '-cut-short';
const BEFORE_RUN = 'before-run';

/** The name is the mark. Nobody chooses the name of a turn's edge. */
export function isCutShort({ name, edge }: Checkpoint): boolean {
  return edge === 'end' && name.includes(CUT_SHORT);
}

/** Whether it began a run that gave its turn up to an agent. */
export function isRunStart({ name, kind }: Checkpoint): boolean {
  return kind === 'automatic' && name.startsWith(`${BEFORE_RUN}-`);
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

/**
 * Closes a run's open turn, and frees its number for the agent's next prompt. Its start stays, with no turn, so what
 * the run has written is still a step for undo. That step would join the turn before it, so if there is one, a run
 * during which anything changed keeps its number.
 */
export function yieldTurn(store: Store, branch: Branch, session: Session): Checkpoint {
  const { checkpoints, epochs } = store;
  const message = 'Agent started';
  const [start, ...marks] = checkpoints
    .all()
    .filter((one) => one.session === session.number && one.turn === session.turns);
  const hasChanged = ({ epoch }: Checkpoint): boolean => epochs.changesBetween(branch.head, epoch).length > 0;
  if (start?.edge !== 'start' || marks.length > 0 || (session.turns > 1 && hasChanged(start)))
    return endTurn(store, branch, session, { message });
  const own = { kind: 'automatic', session: session.number } as const;
  const request = { ...own, prefix: BEFORE_RUN, pin: start.pinned };
  const renamed = checkpoints.name(branch, start.epoch, {
    ...newCheckpoint(store, branch, request, start.createdAt),
    ...checkpoints.detailsOf(start),
    label: start.label,
    shared: start.shared,
  });
  store.sessions.update({ ...session, turns: session.turns - 1, open: null });
  return hasUnsavedWork(store, branch) ? checkpointNow(store, branch, { ...own, message }) : renamed;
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

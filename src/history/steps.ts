/** The steps that undo takes back: turns and merges. */
import {
  type Checkpoint,
  type Epoch,
  NO_SESSION,
  type Reader,
  type SessionNumber,
  type Store,
} from '../store/index.js';
import { Lineage, type Span } from './lineage.js';

type History = Pick<Reader, 'epochs' | 'checkpoints' | 'sessions'>;

export interface Turn {
  kind: 'turn';
  session: SessionNumber;
  /** Undefined for the work of a session that marks no turns, from one of its checkpoints to the next. */
  number: number | undefined;
  /** The checkpoint that its changes begin at. */
  start: Checkpoint;
  /** Its newest checkpoint's. */
  latest: Epoch;
  hasEnded: boolean;
}

export interface Merge {
  kind: 'merge';
  span: Span;
  /** The checkpoint before it. */
  start: Checkpoint;
  latest: Epoch;
}

export type Step = Turn | Merge;

/**
 * A skill's checkpoint begins a request, and so does each checkpoint of a session that marks no turns. A turn that is
 * marked before each tool goes back a tool at a time, but the mark with which an ended turn goes on does not split it.
 */
function beginsWork({ sessions }: History, { session, turn, edge, kind }: Checkpoint, last?: Turn): boolean {
  if (turn) return edge === 'start' || (!edge && kind === 'automatic' && last?.hasEnded === false);
  return kind === 'automatic' || (kind === 'named' && sessions.numbered(session)!.turns === 0);
}

/** Oldest first. A turn whose start is not on this line begins at the checkpoint before its next. */
function turnsOn(reader: History, checkpoints: Checkpoint[]): Turn[] {
  const [turns, current] = [[] as Turn[], new Map<SessionNumber, Turn>()];
  for (const [at, checkpoint] of checkpoints.entries()) {
    const { session, epoch, edge } = checkpoint;
    if (!session) continue;
    let turn = current.get(session);
    const number = checkpoint.turn || turn?.number;
    const start = beginsWork(reader, checkpoint, turn)
      ? checkpoint
      : number !== turn?.number && (checkpoints[at - 1] ?? checkpoint);
    if (start) turns.push((turn = { kind: 'turn', session, number, start, latest: epoch, hasEnded: false }));
    if (turn) current.set(session, Object.assign(turn, { latest: epoch, hasEnded: edge === 'end' }));
  }
  return turns;
}

/** What a session that marks no turns wrote before its first checkpoint. */
function openingOf({ sessions }: History, checkpoints: Checkpoint[], session: SessionNumber): Turn[] {
  const { turns, createdAt } = sessions.numbered(session)!;
  const isEarlier = (checkpoint: Checkpoint): boolean => checkpoint.createdAt < createdAt;
  const start = turns === 0 ? (checkpoints.findLast(isEarlier) ?? checkpoints[0]) : undefined;
  return start
    ? [{ kind: 'turn', session, number: undefined, start, latest: start.epoch, hasEnded: false }]
    : [];
}

function mergesOn({ epochs, checkpoints }: History, { spans }: Lineage): Merge[] {
  return spans.flatMap((span): Merge[] => {
    const start = epochs.boundaryAt(span.to) === 'merge' && checkpoints.at(span.from);
    return start ? [{ kind: 'merge', span, start, latest: span.to }] : [];
  });
}

/** The fork's path while that is open, or else the name of a checkpoint that has what was merged. */
export function sourceOf({ branches, checkpoints, epochs }: Store, { span }: Merge): string | undefined {
  const open = branches.all().find(({ fork }) => fork?.merged.some(({ into }) => into === span.to));
  if (open) return open.fork!.path;
  const state = epochs.madeFrom(span.to);
  // Once a discarded fork is collected, this is the state that it was made from.
  if (state === undefined || epochs.sees(span.from, state)) return undefined;
  const holders = checkpoints
    .all()
    .filter(({ epoch }) => epochs.sees(epoch, state))
    .sort((a, b) => a.epoch - b.epoch);
  return holders[0]?.name;
}

/** The steps of a line, the latest first, whether undone or not. With a session, only its turns. */
export function stepsOn(reader: History, lineage: Lineage, only: SessionNumber): Step[] {
  const checkpoints = lineage.checkpoints();
  const marked = turnsOn(reader, checkpoints).filter(({ session }) => [NO_SESSION, session].includes(only));
  const sessions = only === NO_SESSION ? new Set(marked.map(({ session }) => session)) : [only];
  const openings = [...sessions].flatMap((session) => openingOf(reader, checkpoints, session));
  const merges = only === NO_SESSION ? mergesOn(reader, lineage) : [];
  return [...openings, ...marked, ...merges].reverse().sort((a, b) => b.latest - a.latest);
}

/** A turn that has gone on since its undo is not, since it may have written more. */
export function isStepUndone(lineage: Lineage, step: Step, git = false): boolean {
  if (step.kind === 'merge') return lineage.isReversed(step.latest);
  const first = step.start.epoch + 1;
  return [first, Math.max(first, step.latest)].every((epoch) =>
    lineage.isTakenBack(epoch, step.session, git),
  );
}

/** Whether it also holds earlier turns, since the checkpoints between them have been deleted. */
export function holdsEarlierTurns(steps: Step[], { session, number = 1, start }: Turn): boolean {
  const isPrevious = (other: Step): boolean =>
    other.kind === 'turn' && other.session === session && other.number === number - 1 && other.hasEnded;
  return number > 1 && !(start.session === session && start.turn === number) && !steps.some(isPrevious);
}

/** Whether any of a session's turns from `first` to `last` has lost its start. */
export function lacksTurns(
  { checkpoints, sessions }: History,
  session: SessionNumber,
  first: number,
  last = sessions.numbered(session)!.turns,
): boolean {
  if (first > last) return false;
  const starts = checkpoints
    .all()
    .filter(
      (one) => one.session === session && one.edge === 'start' && first <= one.turn! && one.turn! <= last,
    );
  return new Set(starts.map(({ turn }) => turn)).size <= last - first;
}

/**
 * A turn holds what its session wrote until its next one began. One that has been undone does not count as that. If a
 * later start has been deleted, the turn goes as far as its own end. Undefined if too much is gone to tell it from others.
 */
export function endOf(
  history: History,
  lineage: Lineage,
  steps: Step[],
  turn: Turn,
  git = false,
): Epoch | undefined {
  const { session, number } = turn;
  const isNext = (other: Step): other is Turn =>
    other.kind === 'turn' &&
    other.session === session &&
    other.start.epoch > turn.start.epoch &&
    other.latest > turn.latest &&
    !isStepUndone(lineage, other, git);
  const next = steps.findLast(isNext);
  if (turn.hasEnded && turn.start.epoch === turn.latest) return undefined;
  if (number !== undefined && lacksTurns(history, session, number + 1, next?.number))
    return turn.hasEnded ? turn.latest : undefined;
  return next?.start.epoch ?? lineage.head;
}

/** The turns that going from `present` to `target` takes back, oldest first. */
export function droppedTurns(reader: Reader, present: Epoch, target: Epoch, session: SessionNumber): Turn[] {
  const lineage = new Lineage(reader, present);
  const turns = stepsOn(reader, lineage, session).filter(
    (step): step is Turn => step.kind === 'turn' && step.number !== undefined && !isStepUndone(lineage, step),
  );
  const isDropped = ({ latest, hasEnded }: Turn): boolean =>
    !reader.epochs.sees(target, latest) || (target === latest && !hasEnded);
  return [
    ...new Map(turns.filter(isDropped).map((turn) => [`${turn.session}/${turn.number}`, turn])).values(),
  ].reverse();
}

/** Turns checkpoints into the rows of the rail: one for each turn, and one for the present. */
import type { Timeline, TimelineEntry } from '../../api/results/index.js';
import { visible } from './text.js';
import { t } from './words.js';

export const LIVE = 'live';

export interface Row extends Pick<TimelineEntry, 'session' | 'turn' | 'base' | 'standing'> {
  /** A turn keeps its key when it ends. */
  key: string;
  /** A REF. */
  id: string;
  title: string;
  time: string | null;
  /** The id of the row that it goes on from. */
  parent: string | null;
  sessionStart: string | null;
  /** Missing for the live tree and for a moment. */
  checkpoint?: TimelineEntry;
  /** For a moment, the key of the row that it leads to. */
  owner?: string;
}

function turnKey({ session, turn }: Pick<Row, 'session' | 'turn'>): string {
  return `turn/${turn}/${session}`;
}

function isSessionStart({ id, sessionStart, session, turn, message }: TimelineEntry): boolean {
  return (
    session !== null && (turn === null ? message === 'Session start' : turn === 1 && id === sessionStart)
  );
}

function safetyTitle(name: string): string | undefined {
  if (name.startsWith('mount-')) return t().mounted;
  if (name.startsWith('edits-')) return t().edits;
  if (name.startsWith('meanwhile-')) return t().meanwhile;
  if (/^pre-(revert|undo|rollback)-/.test(name)) return t().saved.rewind;
  if (name.startsWith('pre-redo-')) return t().saved.redo;
  return /^(pre-fork|fork-start)-/.test(name) ? t().saved.fork : undefined;
}

export function titleOf(entry: TimelineEntry): string {
  const { turn, edge, message, name, kind, handoff } = entry;
  if (isSessionStart(entry)) return t().sessionStart;
  if (kind === 'safety' && turn === null) return safetyTitle(name) ?? visible(message || name);
  if (handoff) return visible(handoff.label ?? (message || name));
  if (turn === null) return visible(message || name);
  if (edge === 'end') return visible(message || t().turn(turn));
  return edge === 'start' ? t().beforeTurn(turn) : t().duringTurn(turn);
}

function rowOf(checkpoint: TimelineEntry): Row {
  const { id, session, turn, edge, base, standing, sessionStart, follows, createdAt } = checkpoint;
  return {
    ...{ id, session, base, standing, sessionStart, checkpoint, parent: follows, time: createdAt },
    key: edge === 'end' ? turnKey(checkpoint) : id,
    title: titleOf(checkpoint),
    turn: edge === 'end' ? turn : null,
  };
}

function liveRows({ openTurns, head, mounted }: Timeline, only: string | undefined): Row[] {
  const common = { id: LIVE, standing: 'current', parent: head?.id ?? null } as const;
  const running = openTurns
    .filter(({ session }) => session === (only ?? session))
    .map(({ session, turn, start }) => ({
      ...{ ...common, session, turn, key: turnKey({ session, turn }), time: start?.createdAt ?? null },
      title: visible(start?.message || t().turn(turn)),
      base: (start ?? head)?.id ?? null,
      sessionStart: (start ?? head)?.sessionStart ?? null,
      parent: only ? (start?.id ?? null) : common.parent,
    }));
  if (running.length > 0 || only || !mounted || !head) return running;
  const { id: base, sessionStart } = head;
  return [
    { ...common, key: LIVE, title: t().now, time: null, session: null, turn: null, base, sessionStart },
  ];
}

/** A turn's row stands for the checkpoints at its start and within it, and for its earlier ends. */
function foldedAmong({ checkpoints, openTurns, head }: Timeline): Map<string, TimelineEntry> {
  const turns = new Set(openTurns.map(turnKey));
  const folded = new Map<string, TimelineEntry>();
  for (const entry of checkpoints) {
    const stays = entry.pinned || isSessionStart(entry) || (entry.id === head?.id && openTurns.length === 0);
    if (entry.turn && turns.has(turnKey(entry)) && !stays) folded.set(entry.id, entry);
    if (entry.edge === 'end') turns.add(turnKey(entry));
  }
  return folded;
}

export function rowsOf(timeline: Timeline, only: string | undefined, showAll: boolean): Row[] {
  const folded = showAll ? new Map<string, TimelineEntry>() : foldedAmong(timeline);
  const rows = [
    ...liveRows(timeline, only),
    ...timeline.checkpoints.filter(({ id }) => !folded.has(id)).map(rowOf),
  ];
  const keys = new Set<string>();
  for (const row of rows) {
    while (row.parent && folded.has(row.parent)) row.parent = folded.get(row.parent)!.follows;
    // A turn that went on after it had ended has several ends.
    if (keys.has(row.key)) row.key = row.id;
    keys.add(row.key);
  }
  return rows;
}

export function isRunning({ id, turn }: Row): boolean {
  return id === LIVE && turn !== null;
}

/** What the server does for sessions and their turns. */
import type { Params } from '../../api/operations/index.js';
import type { Change, CheckpointInfo, OpenTurn, SessionInfo } from '../../api/results/index.js';
import { freeze, takeCheckpoint } from '../../history/checkpoint.js';
import { EVERYTHING, selectToApply } from '../../history/diff/selection.js';
import { hasUnsavedWork, lineOf } from '../../history/refs.js';
import { findSession, isTurnOpen, sessionsAtWork, withTurnOpened } from '../../history/sessions.js';
import type { Checkpoint, Reader, Session, SessionNumber } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { type Call, checkpointOf, type Handlers, notesOf, queued } from './call.js';
import { describeChanges, describeCheckpoint } from './describe.js';

const PREFIXES = { start: 'before', end: 'after', none: 'during' };

async function markTurn(
  live: Live,
  session: Session,
  edge: Checkpoint['edge'],
  notes: Params<'endTurn'>,
): Promise<CheckpointInfo> {
  const prefix = `${PREFIXES[edge ?? 'none']}-turn-${session.turns}`;
  const request = {
    prefix,
    kind: 'automatic',
    session: session.number,
    turn: session.turns,
    edge,
    ...notesOf(notes),
  } as const;
  const checkpoint = await takeCheckpoint(live, request);
  live.store.sessions.update(session);
  return describeCheckpoint(live.store, checkpoint);
}

function listSessions({ workspace: { store } }: Call): SessionInfo[] {
  const taken = new Map<SessionNumber | undefined, Checkpoint[]>();
  for (const checkpoint of store.checkpoints.all()) {
    if (!taken.get(checkpoint.session)?.push(checkpoint)) taken.set(checkpoint.session, [checkpoint]);
  }
  return store.sessions.all().map((session) => ({
    id: session.id,
    createdAt: new Date(session.createdAt).toISOString(),
    turns: session.turns,
    turnOpen: isTurnOpen(session),
    checkpointCount: taken.get(session.number)?.length ?? 0,
    latest: taken.get(session.number)?.at(-1)?.name ?? null,
  }));
}

function openTurns({ mount }: Call): OpenTurn[] {
  const { store, branch } = mount.live;
  const { checkpoints } = store;
  return sessionsAtWork(store, branch).map(({ id, number, turns, open }) => {
    const start = checkpoints
      .all()
      .findLast(({ session, turn, edge }) => session === number && turn === turns && edge === 'start');
    return {
      session: id,
      turn: turns,
      pid: open!.pid,
      start: start ? describeCheckpoint(store, start) : null,
    };
  });
}

async function restoredFiles(live: Live, reader: Reader, id: string): Promise<Change[]> {
  const { store, branch } = live;
  const { sessions, checkpoints, epochs } = store;
  const number = sessions.named(id)?.number;
  const last = checkpoints.on(branch).findLast(({ session, turn }) => turn && session === number);
  if (!last) return [];
  // Redo forgets its steps at the next checkpoint of an edit. The line of history then still shows most of them.
  const undone = branch.redo.find(({ state }) => state >= last.epoch);
  const wentBack =
    undone ??
    (!epochs.sees(branch.head, last.epoch) ||
      epochs.between(branch.head, last.epoch).some((epoch) => epochs.resumptionAt(epoch)));
  if (!wentBack) return [];
  // A turn that was cut short has no checkpoint of what it left.
  const left = undone && last.edge !== 'end' ? undone.state : last.epoch;
  return describeChanges(store, await selectToApply(reader, left, await freeze(live, reader), EVERYTHING));
}

export const sessions = {
  openSession({ workspace }, { session }) {
    workspace.store.sessions.ensure(session);
    return null;
  },

  beginTurn: queued(({ mount }, params) => {
    const live = mount.served();
    return markTurn(
      live,
      withTurnOpened(live.store.sessions.ensure(params.session), live.branch, params.pid),
      'start',
      params,
    );
  }),

  endTurn: queued(({ workspace, mount }, params) => {
    const session = findSession(workspace.store, params.session);
    if (!session.open)
      throw new EpochfsError('NOTHING_TO_DO', `session ${session.id} has no open turn`, 'begin one first');
    return markTurn(mount.served(), { ...session, open: null }, 'end', params);
  }),

  markTurn: queued(async ({ mount }, params) => {
    const live = mount.served();
    await live.caches.flushMappedPages();
    if (!hasUnsavedWork(live.store, live.branch)) return null;
    return markTurn(live, live.store.sessions.ensure(params.session), undefined, params);
  }),

  restoredFiles: queued(({ mount, reader }, { session }) => restoredFiles(mount.served(), reader, session)),

  openTurns,
  sessions: listSessions,

  chain(call, params) {
    const { store, branch } = call.mount.live;
    const wanted = params.session === undefined ? undefined : findSession(store, params.session).number;
    const counts = ({ session }: Checkpoint): boolean =>
      session !== undefined && session === (wanted ?? session);
    const last =
      params.ref === undefined
        ? [...lineOf(store, branch.head)].find(counts)
        : checkpointOf(call, params.ref);
    if (!last || !counts(last)) {
      const message = last
        ? `checkpoint '${last.name}' does not belong to ${params.session ?? 'a session'}`
        : 'no checkpoint on this line belongs to a session';
      throw new EpochfsError('SESSION_NOT_FOUND', message, '`epochfs sessions` lists the sessions');
    }
    return [...lineOf(store, last.epoch)]
      .filter(({ session }) => session === last.session)
      .map((checkpoint) => describeCheckpoint(store, checkpoint));
  },
} satisfies Partial<Handlers>;

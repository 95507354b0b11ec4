/** What the server does for sessions and their turns. */
import { takeCheckpoint } from '../history/checkpoint.js';
import { lineOf } from '../history/refs.js';
import { ensureSession, findSession, isTurnOpen, withTurnOpened } from '../history/sessions.js';
import type { SessionInfo } from '../protocol/history.js';
import type { Params } from '../protocol/requests.js';
import type { CheckpointInfo } from '../protocol/types.js';
import type { Checkpoint, Session } from '../store/types.js';
import { EpochfsError } from '../system/errors.js';
import type { Live } from '../vfs/live.js';
import { type Call, checkpointOf, type Methods } from './call.js';
import { describeCheckpoint } from './describe.js';

async function markTurn(
  live: Live,
  session: Session,
  edge: 'start' | 'end',
  { message, metadata }: Params<'endTurn'>,
): Promise<CheckpointInfo> {
  const prefix = `${edge === 'start' ? 'before' : 'after'}-turn-${session.turns}`;
  const request = {
    prefix,
    kind: 'automatic',
    session: session.number,
    turn: session.turns,
    edge,
    message,
    metadata,
  } as const;
  const checkpoint = await takeCheckpoint(live, request);
  live.store.commit(['session', session]);
  return describeCheckpoint(live.store, checkpoint);
}

function sessions({ workspace: { store } }: Call): SessionInfo[] {
  const taken = new Map<number | undefined, Checkpoint[]>();
  for (const checkpoint of store.state.checkpoints.all()) {
    if (!taken.get(checkpoint.session)?.push(checkpoint)) taken.set(checkpoint.session, [checkpoint]);
  }
  return store.state.sessions.all().map((session) => ({
    id: session.id,
    createdAt: new Date(session.createdAt).toISOString(),
    turns: session.turns,
    turnOpen: isTurnOpen(session),
    checkpointCount: taken.get(session.number)?.length ?? 0,
    latest: taken.get(session.number)?.at(-1)?.name ?? null,
  }));
}

export const turns: Pick<Methods, 'openSession' | 'beginTurn' | 'endTurn' | 'sessions' | 'chain'> = {
  openSession({ workspace }, { session }) {
    ensureSession(workspace.store, session);
    return null;
  },

  beginTurn: ({ workspace, mount }, params) =>
    workspace.turns.run(() => {
      const live = mount.served();
      return markTurn(
        live,
        withTurnOpened(ensureSession(live.store, params.session), live.branch, params.pid),
        'start',
        params,
      );
    }),

  endTurn: ({ workspace, mount }, params) =>
    workspace.turns.run(() => {
      const session = findSession(workspace.store, params.session);
      if (!session.open)
        throw new EpochfsError('NOTHING_TO_DO', `session ${session.id} has no open turn`, 'begin one first');
      return markTurn(mount.served(), { ...session, open: null }, 'end', params);
    }),

  sessions,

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
};

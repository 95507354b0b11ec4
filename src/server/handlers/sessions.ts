/** What the server does for sessions and their turns. */
import type { Params } from '../../api/operations/index.js';
import type { Change, CheckpointInfo, OpenTurn, SessionInfo } from '../../api/results/index.js';
import { freeze, prepareCheckpoint } from '../../history/checkpoint.js';
import { Classifier } from '../../history/classes.js';
import { type PathChange, pathOf } from '../../history/diff/diff.js';
import { EVERYTHING, selectChanges } from '../../history/diff/selection.js';
import { hasUnsavedWork, lineOf } from '../../history/refs.js';
import { findSession, isTurnOpen, sessionsAtWork, turnOwner } from '../../history/sessions.js';
import {
  beginTurn,
  edgeOf,
  endTurn,
  isCutShort,
  markTurn,
  resumeTurn,
  yieldTurn,
} from '../../history/turn-edges.js';
import type { Checkpoint, Session, SessionNumber, Store } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { meanwhile } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import { Transcript } from '../background/transcript.js';
import type { Mount } from '../mount.js';
import { type Call, checkpointOf, type Handlers, notesOf, queued } from './call.js';
import { boundedDescriber, describeChanges, describeCheckpoint } from './describe.js';
import { enterSession } from './permissions.js';

/** Resolves when what `take` has done to the live tree's history is on the disk. */
function recorded(call: Call, take: (live: Live) => Checkpoint, mount?: Mount): Promise<CheckpointInfo>;
function recorded(call: Call, take: (live: Live) => Checkpoint | undefined): Promise<CheckpointInfo | null>;
async function recorded(
  call: Call,
  take: (live: Live) => Checkpoint | undefined,
  mount = call.mount,
): Promise<CheckpointInfo | null> {
  const live = mount.served();
  await Promise.all([prepareCheckpoint(live), live.adjustments?.release()]);
  call.requester.commit();
  const checkpoint = take(live);
  call.workspace.turns.watch();
  if (!checkpoint) return null;
  return meanwhile(live.store.sync(), () => describeCheckpoint(live.store, checkpoint));
}

/** A program may report the end of a turn after the process that did the work has gone. */
function canEnd(store: Store, session: Session, { turn, start, again }: Params<'endTurn'>): boolean {
  if (session.turns === 0 || (turn ?? session.turns) !== session.turns) return false;
  if (start !== undefined && (edgeOf(store, session, 'start')?.name ?? start) !== start) return false;
  const end = edgeOf(store, session, 'end');
  return session.open !== null || again === true || (end !== undefined && isCutShort(end));
}

function listSessions({ workspace: { store } }: Call): SessionInfo[] {
  const taken = new Map<SessionNumber | undefined, Checkpoint[]>();
  for (const checkpoint of store.checkpoints.all()) {
    if (!taken.get(checkpoint.session)?.push(checkpoint)) taken.set(checkpoint.session, [checkpoint]);
  }
  const oldestFirst = store.sessions.all().sort((a, b) => a.createdAt - b.createdAt);
  return oldestFirst.map((session) => ({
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
  return sessionsAtWork(store, branch).map((session) => {
    const start = edgeOf(store, session, 'start');
    return {
      session: session.id,
      turn: session.turns,
      pid: session.open!.pid,
      start: start ? describeCheckpoint(store, start) : null,
    };
  });
}

async function restoredFiles({ mount, reader }: Call, id: string): Promise<Change[]> {
  const live = mount.served();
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
      epochs.between(branch.head, last.epoch).some((epoch) => epochs.takenBackAt(epoch)));
  if (!wentBack) return [];
  // A turn that was cut short has no checkpoint of what it left.
  const left = undone && last.edge !== 'end' ? undone.state : last.epoch;
  const selection = await selectChanges(reader, left, await freeze(live, reader), EVERYTHING);
  const classes = new Classifier([selection.to, selection.from], mount.path);
  const isFile = (change: PathChange): boolean => classes.classify(pathOf(change), true).kind !== 'vcs';
  return describeChanges(store, { ...selection, changes: selection.changes.filter(isFile) });
}

export const sessions = {
  openSession(call, { session }) {
    enterSession(call, session);
    return null;
  },

  beginTurn: queued((call, params) =>
    recorded(call, ({ store, branch }) => {
      const owner = turnOwner(branch, params.pid);
      return beginTurn(store, branch, enterSession(call, params.session), owner, notesOf(params));
    }),
  ),

  resumeTurn: queued((call, { session, pid }) =>
    recorded(call, ({ store, branch }) =>
      resumeTurn(store, branch, enterSession(call, session), turnOwner(branch, pid)),
    ),
  ),

  followTranscript({ workspace }, { session, file, offset, texts, oneOf }) {
    const transcript = new Transcript(file, offset, texts, oneOf);
    workspace.turns.follow(findSession(workspace.store, session), transcript);
    return null;
  },

  endTurn: queued((call, params) => {
    const { store } = call.workspace;
    const session = findSession(store, params.session);
    if (!canEnd(store, session, params))
      throw new EpochfsError('NOTHING_TO_DO', `session ${session.id} has no open turn`, 'begin one first');
    const notes = { ...notesOf(params), cutShort: params.cutShort };
    const mount = session.open ? call.workspace.mountOf(session.open.branch) : call.mount;
    return recorded(call, ({ branch }) => endTurn(store, branch, session, notes), mount);
  }),

  yieldTurn: queued((call, { session: id, pid }) =>
    recorded(call, ({ store, branch }) => {
      const session = sessionsAtWork(store, branch).find((one) => one.id === id && one.open!.pid === pid);
      return session && yieldTurn(store, branch, session);
    }),
  ),

  markTurn: queued((call, params) =>
    recorded(call, ({ store, branch }) =>
      params.waiting || hasUnsavedWork(store, branch)
        ? markTurn(store, branch, store.sessions.ensure(params.session), {
            ...notesOf(params),
            kind: params.waiting ? 'safety' : 'automatic',
          })
        : undefined,
    ),
  ),

  restoredFiles: queued((call, { session }) => restoredFiles(call, session)),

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
      .map(boundedDescriber(store));
  },
} satisfies Partial<Handlers>;

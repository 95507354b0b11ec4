import {
  type Branch,
  type Checkpoint,
  NO_SESSION,
  type Session,
  type SessionNumber,
  type Store,
} from '../store/index.js';
import { EpochfsError } from '../system/errors.js';
import { nearest, suggesting } from '../system/nearest.js';
import { bootId, isAlive, processInfo } from '../system/processes.js';
import { lineOf } from './refs.js';

export function findSession(store: Store, id: string): Session {
  const session = store.sessions.named(id);
  if (session) return session;
  const ids = store.sessions.all().map((one) => one.id);
  const hint = suggesting(nearest(id, ids), '`epochfs sessions` lists them');
  throw new EpochfsError('SESSION_NOT_FOUND', `session not found: ${id}`, hint);
}

export function sessionNumber(store: Store, id: string | undefined): SessionNumber {
  return id === undefined ? NO_SESSION : findSession(store, id).number;
}

export function isTurnOpen({ open }: Session): boolean {
  return open !== null && open.boot === bootId() && isAlive(open);
}

/** The sessions that have a turn open on this branch. */
export function sessionsAtWork(store: Store, branch: Branch): Session[] {
  return store.sessions.all().filter((session) => session.open?.branch === branch.id && isTurnOpen(session));
}

function noSuchProcess(pid: number): EpochfsError {
  return new EpochfsError(
    'INVALID_ARGUMENT',
    `there is no process ${pid}`,
    'give the pid of a running process',
  );
}

/** What a session records of a turn that lasts no longer than `pid`. */
export function turnOwner(branch: Branch, pid: number): NonNullable<Session['open']> {
  const owner = processInfo(pid);
  if (!owner || owner.dead) throw noSuchProcess(pid);
  return { branch: branch.id, boot: bootId(), pid, started: owner.started };
}

/** A session's oldest checkpoint already holds work of its own, unless it opens a turn or the session itself. */
export function isBeforeWork({ turn, edge, kind }: Checkpoint): boolean {
  return turn ? edge === 'start' : kind === 'automatic';
}

/** Where a session's changes begin on this line: at its first checkpoint, or the last one before it existed. */
export function startOf(store: Store, branch: Branch, session: SessionNumber): Checkpoint {
  const line = [...lineOf(store, branch.head)];
  const createdAt = store.sessions.numbered(session)?.createdAt ?? 0;
  const first = line.findLast((checkpoint) => checkpoint.session === session);
  const start =
    first && isBeforeWork(first)
      ? first
      : (line.find((checkpoint) => checkpoint.createdAt < createdAt) ?? line.at(-1));
  if (start) return start;
  throw new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    'checkpoint not found: there is none on this line yet',
    'take one first',
  );
}

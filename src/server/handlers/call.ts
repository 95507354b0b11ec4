/** What the handlers of the control socket's requests share. */
import { posix } from 'node:path';
import { LIVE } from '../../api/names.js';
import type { Params, Result, ServerOperation, StreamOperation } from '../../api/operations/index.js';
import { type CheckpointRequest, freeze } from '../../history/checkpoint.js';
import { Excluded } from '../../history/exclusions/excluded.js';
import { isUnnamed, requireWhole, timeOf } from '../../history/moments/resolve.js';
import { inZone, localTime } from '../../history/moments/times.js';
import { nearestPath } from '../../history/nearest-path.js';
import { beginningAfter, idOf, resolveRef } from '../../history/refs.js';
import {
  type Checkpoint,
  type Epoch,
  type Inode,
  isDirectory,
  type Reader,
  type Session,
  type SessionNumber,
  type View,
} from '../../store/index.js';
import { type ByteString, fromText, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { suggesting } from '../../system/nearest.js';
import type { Tag } from '../../system/tags.js';
import type { Requester } from '../../system/tasks.js';
import type { CollectionScheduler } from '../background/collection.js';
import type { Policies } from '../background/policies.js';
import type { Mount } from '../mount.js';
import type { ServedWorkspace } from '../workspace.js';

/** The parts of a running server. */
export interface Server {
  workspace: ServedWorkspace;
  collection: CollectionScheduler;
  policies: Policies;
  /** Makes this server give way to a new one, once it has answered. */
  restart: () => void;
}

export interface Call extends Server {
  /** The workspace's own, or that of the fork that the client named. It need not be mounted. */
  mount: Mount;
  /** Keeps what the request reads from being collected, until it has been answered. */
  reader: Reader;
  /** The session tag that the client carries. */
  tag: Tag;
  /** The session that the request names, if it exists. It settles a REF that could mean several checkpoints. */
  session?: Session;
  /** Sends the client an event ahead of the result. If it returns a promise, the client is behind. */
  emit: (event: unknown) => Promise<void> | undefined;
  /** The client's `TZ`. */
  zone: string | undefined;
  /** Tells a person how the request was understood. */
  note: (text: string) => void;
  /** Stops the request when its client has gone. A handler calls `commit` before its first change. */
  requester: Requester;
  /** Aborted when the connection has ended, even if the request has been answered. */
  signal: AbortSignal;
}

type Handler<Input, Answer> = (call: Call, params: Input) => Answer | Promise<Answer>;

/** One that streams sends what it has as events, and then answers null. */
export type Handlers = {
  [Name in ServerOperation]: Handler<Params<Name>, Name extends StreamOperation ? null : Result<Name>>;
};

/** For a handler that mounts, unmounts or switches an epoch: it waits for the one before it. */
export function queued<Input, Answer>(handler: Handler<Input, Answer>): Handler<Input, Answer> {
  return (call, params) => call.workspace.queue.run(() => handler(call, params), call.requester);
}

/** The session that was named, which is made if it is new, or else the caller's. */
export function owningSession(
  { workspace: { store }, tag }: Call,
  id: string | undefined,
): SessionNumber | undefined {
  return (id === undefined ? store.sessions.tagged(tag) : store.sessions.ensure(id))?.number;
}

/** The store keeps metadata as JSON text. */
export function notesOf({
  message,
  metadata,
}: Omit<Params<'markTurn'>, 'session'>): Pick<CheckpointRequest, 'message' | 'metadata'> {
  return { message, metadata: JSON.stringify(metadata) };
}

/** A checkpoint, or what stands for a moment. It stays readable until the request ends, even if it is deleted. */
export function stateOf({ mount, reader, session, zone, note }: Call, ref: string): Checkpoint {
  const { store, branch } = mount.live;
  if (ref.startsWith('@')) mount.moments.seal();
  return inZone(zone, () => {
    const state = resolveRef(store, branch, ref, session);
    const moment = ref.startsWith('@') && !state.name.startsWith(ref) && store.moments.at(state.epoch);
    reader.pin(state.epoch);
    if (moment) note(`${ref} is the moment of ${localTime(timeOf(moment))} (${idOf(state)})`);
    return state;
  });
}

/** For what only a checkpoint has or can be given. */
export function checkpointOf(call: Call, ref: string): Checkpoint {
  const state = stateOf(call, ref);
  if (!isUnnamed(state)) return state;
  throw new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    `${ref} is a moment, and no checkpoint`,
    `\`epochfs checkpoint NAME --at ${idOf(state)}\` makes it one`,
  );
}

/** For what needs all of its tree. */
export function wholeStateOf(call: Call, ref: string): Checkpoint {
  const state = stateOf(call, ref);
  requireWhole(call.reader, state);
  return state;
}

/** A sealed and pinned epoch, for a REF or for `live`. */
export async function epochOf(call: Call, ref: string): Promise<Epoch> {
  return ref === LIVE ? freeze(call.mount.served(), call.reader) : stateOf(call, ref).epoch;
}

/** All that has changed since a time before the first mount is all that has changed. */
export async function startingEpoch(call: Call, ref: string): Promise<Epoch> {
  const { store, branch } = call.mount.live;
  const first = inZone(call.zone, () => beginningAfter(store, branch, ref));
  if (!first) return epochOf(call, ref);
  call.note(`${ref} is before the history begins, so this starts at ${first.name}`);
  return call.reader.pin(first.epoch);
}

/** A path that is absolute, or relative to the workspace's root, as the store has it. */
export function pathIn({ mount }: Call, text: string): ByteString {
  const absolute = posix.resolve(mount.path, text);
  const root = mount.roots.find((path) => isWithin(path, absolute));
  if (root !== undefined) return fromText(posix.relative(root, absolute));
  throw new EpochfsError(
    'INVALID_PATH',
    `${text} is outside the workspace ${mount.path}`,
    'name a path inside it',
  );
}

export function pathsIn(call: Call, texts: string[] | undefined): ByteString[] | null {
  return texts?.length ? texts.map((text) => pathIn(call, text)) : null;
}

export function pathNotFound(text: string, where: string, meant: string | undefined): EpochfsError {
  return new EpochfsError(
    'PATH_NOT_FOUND',
    `${text} does not exist ${where}`,
    suggesting(meant, '`epochfs log PATH` shows where it does'),
  );
}

/** A mistyped path would select nothing, which would look like no change. */
export function requirePaths(paths: ByteString[] | null, views: View[], where: string): void {
  const unknown = paths?.find((path) => views.every((view) => view.resolve(path) === undefined));
  if (unknown !== undefined) throw pathNotFound(toText(unknown), where, nearestPath(unknown, views));
}

export function requireHistory({ reader }: Call, path: ByteString, inode?: Inode): void {
  if (Excluded.of(reader)?.covers(path, !!inode && isDirectory(inode)))
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `${toText(path)} has no history`,
      '`epochfs exclude --list` shows the rules',
    );
  if (inode?.dropped)
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `that version of ${toText(path)} is not kept`,
      '`epochfs log PATH` lists those that are',
    );
}

/** What the handlers of the control socket's requests share. */
import { posix } from 'node:path';
import { freeze } from '../../history/checkpoint.js';
import { LIVE, resolveRef } from '../../history/refs.js';
import type { Method, Params, ResultOf } from '../../api/requests.js';
import type { Checkpoint, Epoch } from '../../store/types.js';
import { type ByteString, fromText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import type { Mount } from '../mount.js';
import type { ServedWorkspace } from '../workspace.js';

export interface Call {
  workspace: ServedWorkspace;
  /** The workspace's own, or that of the fork that the client named. It need not be mounted. */
  mount: Mount;
  /** Sends the client an event ahead of the result. If it returns a promise, the client is behind. */
  emit: (event: unknown) => Promise<void> | undefined;
  /** Aborted when the client has gone. */
  signal: AbortSignal;
  /** Makes this server give way to a new one, once it has answered. */
  restart: () => void;
}

export type Methods = {
  [M in Method]: (call: Call, params: Params<M>) => ResultOf[M] | Promise<ResultOf[M]>;
};

export function checkpointOf({ mount: { live } }: Call, ref: string): Checkpoint {
  return resolveRef(live.store, live.branch, ref);
}

/** A sealed epoch, for a REF or for `live`. */
export async function epochOf(call: Call, ref: string): Promise<Epoch> {
  return ref === LIVE ? freeze(call.mount.served()) : checkpointOf(call, ref).epoch;
}

/** A path that is absolute, or relative to the workspace's root, as the store has it. */
export function pathIn({ mount }: Call, text: string): ByteString {
  const absolute = posix.resolve(mount.path, text);
  if (isWithin(mount.path, absolute)) return fromText(posix.relative(mount.path, absolute));
  throw new EpochfsError(
    'INVALID_PATH',
    `${text} is outside the workspace ${mount.path}`,
    'name a path inside it',
  );
}

export function pathsIn(call: Call, texts: string[] | undefined): ByteString[] | null {
  return texts?.length ? texts.map((text) => pathIn(call, text)) : null;
}

export function pathNotFound(text: string, where: string): EpochfsError {
  return new EpochfsError(
    'PATH_NOT_FOUND',
    `${text} does not exist ${where}`,
    '`epochfs log PATH` shows where it does',
  );
}

import { constants } from 'node:os';

/** Programs switch on these codes, so none is ever changed. New ones may be added. */
export type ErrorCode =
  /** An argument is unknown, malformed or over a limit. */
  | 'INVALID_ARGUMENT'
  /** The directory cannot be a workspace or a fork, or has been moved; or a path is outside what the call covers. */
  | 'INVALID_PATH'
  /** A settings file is malformed, or has an unknown key or a bad value. */
  | 'INVALID_CONFIG'
  /** No workspace has this id or holds this path. */
  | 'WORKSPACE_NOT_FOUND'
  /** The REF matches nothing, or the line is shorter than `steps`. */
  | 'CHECKPOINT_NOT_FOUND'
  /** The name is taken. */
  | 'CHECKPOINT_EXISTS'
  /** The checkpoint is pinned, so deleting it needs `force`. */
  | 'CHECKPOINT_PINNED'
  /** A rule protects a path that would change, a session may not do this, or a fork hides that state. */
  | 'PROTECTED'
  /** The REF matches several checkpoints. */
  | 'AMBIGUOUS_REF'
  /** The checkpoint has no handoff, or none has been saved. */
  | 'HANDOFF_NOT_FOUND'
  /** A handoff or its files no longer match their digest. */
  | 'INTEGRITY_FAILED'
  /** A signal ended a test, or a purge changed the state that was being read. */
  | 'INTERRUPTED'
  /** No session has this id, or the checkpoint has none. */
  | 'SESSION_NOT_FOUND'
  /** No schedule has this id or expression. */
  | 'SCHEDULE_NOT_FOUND'
  /** The path does not exist in the states in question. */
  | 'PATH_NOT_FOUND'
  /** A session is at work. Wait for its turn to end, or use `force`. */
  | 'TURN_OPEN'
  /** Someone else also changed a path, so nothing was changed. A preview lists all such paths. */
  | 'CONFLICT'
  /** The files, or git's HEAD, changed after the preview that `expect` names, so nothing was changed. */
  | 'PREVIEW_OUTDATED'
  /** There are too few steps to undo or redo, there is no turn to end, or a purge was not confirmed. */
  | 'NOTHING_TO_DO'
  /** The call needs the live tree, and the workspace is not mounted. */
  | 'NOT_MOUNTED'
  /** Other processes are using the directory, or have locked a file that would change. The message names them. */
  | 'BUSY'
  /** FUSE or the addon is missing, or the mount or unmount was refused. */
  | 'MOUNT_FAILED'
  /** The disk is full, or the workspace has as many checkpoints as it can hold. */
  | 'NO_SPACE'
  /** A file could not be read, written or moved. */
  | 'IO_ERROR'
  /** Part of the store cannot be read. Run `epochfs fsck`. */
  | 'STORE_DAMAGED'
  /** Another process has the store open. */
  | 'STORE_LOCKED'
  /** A later release of epochfs wrote the store or the remote. */
  | 'STORE_TOO_NEW'
  /** No remote has this name, or there is none at this address. */
  | 'REMOTE_NOT_FOUND'
  /** The remote cannot be reached, or refuses the credentials. */
  | 'REMOTE_UNAVAILABLE'
  /** Something on the remote is missing, or fails its checks. */
  | 'REMOTE_DAMAGED'
  /** The remote needs a password, and none was given. */
  | 'PASSWORD_NEEDED'
  /** The password does not open the remote. */
  | 'WRONG_PASSWORD'
  /** The server did not start, is of another release, or stopped during a call, which may have taken effect. */
  | 'SERVER_UNAVAILABLE'
  /** There is a bug in epochfs. The server's log has the details. */
  | 'INTERNAL';

/** A failure that a user can act on: the message names the cause, the hint the next step. */
export class EpochfsError extends Error {
  override readonly name: string = 'EpochfsError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** `what` follows "may not". */
export function notForSessions(what: string): EpochfsError {
  return new EpochfsError(
    'PROTECTED',
    `an agent's session may not ${what}`,
    'the user can do that, from a terminal of their own',
  );
}

/** Something around a workspace that the user should know of, and what to do about it. */
export interface Finding {
  cause: string;
  fix: string;
  /** Set if nothing fails because of it. */
  harmless?: true;
}

export function sentenceOf({ cause, fix }: Finding): string {
  return `${cause}; ${fix}`;
}

export type Errno = keyof typeof constants.errno;

/** A refusal that reaches the caller of a system call as this errno. */
export class FsError extends Error {
  constructor(readonly code: Errno) {
    super(code);
  }
}

export function codeOf(error: unknown): string | undefined {
  const code: unknown = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function isOutOfSpace(error: unknown): boolean {
  const code = codeOf(error) ?? '';
  // LevelDB gives the errno as text only.
  if (code === 'LEVEL_IO_ERROR') return /No space left|quota exceeded/.test(messageOf(error));
  return ['ENOSPC', 'EDQUOT', 'NO_SPACE'].includes(code);
}

export function toEpochfsError(error: unknown): EpochfsError {
  if (error instanceof EpochfsError) return error;
  if (isOutOfSpace(error)) {
    return new EpochfsError(
      'NO_SPACE',
      `insufficient disk space (${messageOf(error)})`,
      'free some space and try again',
    );
  }
  if (codeOf(error)?.startsWith('ERR_INVALID_ARG'))
    return new EpochfsError('INVALID_ARGUMENT', messageOf(error), 'check the arguments');
  if ((codeOf(error) ?? '') in constants.errno) {
    return new EpochfsError('IO_ERROR', messageOf(error), 'remove the cause and try again');
  }
  return new EpochfsError('INTERNAL', messageOf(error), 'see the server log, which `epochfs status` names');
}

/** The result of `action`, or undefined if it fails with one of `codes`. */
export function tolerating<T>(codes: readonly string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

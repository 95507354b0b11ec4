import { constants } from 'node:os';

/** Stable: programs switch on these. New ones may be added. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_PATH'
  | 'INVALID_CONFIG'
  | 'WORKSPACE_NOT_FOUND'
  | 'CHECKPOINT_NOT_FOUND'
  | 'CHECKPOINT_EXISTS'
  | 'CHECKPOINT_PINNED'
  | 'AMBIGUOUS_REF'
  | 'HANDOFF_NOT_FOUND'
  | 'INTEGRITY_FAILED'
  | 'INTERRUPTED'
  | 'SESSION_NOT_FOUND'
  | 'SCHEDULE_NOT_FOUND'
  | 'PATH_NOT_FOUND'
  | 'TURN_OPEN'
  | 'CONFLICT'
  | 'PREVIEW_OUTDATED'
  | 'NOTHING_TO_DO'
  | 'NOT_MOUNTED'
  | 'BUSY'
  | 'MOUNT_FAILED'
  | 'NO_SPACE'
  | 'IO_ERROR'
  | 'STORE_DAMAGED'
  | 'STORE_LOCKED'
  | 'STORE_TOO_NEW'
  | 'SERVER_UNAVAILABLE'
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

/** Turns whatever goes wrong into an HTTP status and the error shape that the commands print. */
import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type ErrorCode, toEpochfsError } from '../system/errors.js';

/** The codes that only the HTTP API gives. */
export type HttpCode =
  /** The token is missing or wrong. */
  | 'UNAUTHORIZED'
  /** The Host or the Origin is not allowed. */
  | 'FORBIDDEN'
  /** No route has this method and path. */
  | 'NO_SUCH_ROUTE'
  /** The body is over 1 MiB, or the file over 10 MiB. */
  | 'TOO_LARGE';

export class HttpError extends Error {
  constructor(
    readonly code: HttpCode,
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

export const STATUSES: Partial<Record<ErrorCode | HttpCode, ContentfulStatusCode>> = {
  INVALID_ARGUMENT: 400,
  INVALID_PATH: 400,
  AMBIGUOUS_REF: 400,
  PASSWORD_NEEDED: 400,
  WRONG_PASSWORD: 400,
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  PROTECTED: 403,
  NO_SUCH_ROUTE: 404,
  WORKSPACE_NOT_FOUND: 404,
  CHECKPOINT_NOT_FOUND: 404,
  HANDOFF_NOT_FOUND: 404,
  SESSION_NOT_FOUND: 404,
  PATH_NOT_FOUND: 404,
  REMOTE_NOT_FOUND: 404,
  CHECKPOINT_EXISTS: 409,
  CHECKPOINT_PINNED: 409,
  TURN_OPEN: 409,
  CONFLICT: 409,
  PREVIEW_OUTDATED: 409,
  NOTHING_TO_DO: 409,
  NOT_MOUNTED: 409,
  BUSY: 409,
  TOO_LARGE: 413,
  REMOTE_DAMAGED: 502,
  REMOTE_UNAVAILABLE: 502,
  SERVER_UNAVAILABLE: 503,
  NO_SPACE: 507,
};

export function answerFailure(error: unknown, c: Context): Response {
  const { code, message, hint = null } = error instanceof HttpError ? error : toEpochfsError(error);
  return c.json({ error: { code, message, hint } }, STATUSES[code] ?? 500);
}

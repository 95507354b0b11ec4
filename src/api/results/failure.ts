import type { ErrorCode } from '../../system/errors.js';

export interface Failure {
  code: ErrorCode;
  /** It names the cause. */
  message: string;
  /** It names the next step. */
  hint?: string;
}

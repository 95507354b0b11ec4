import type { ErrorCode } from '../../system/errors.js';

export interface Failure {
  code: ErrorCode;
  message: string;
  hint?: string;
}

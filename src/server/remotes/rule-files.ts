import type { ByteString } from '../../system/bytes.js';

const PATHS =
  /(^|\/)\.(gitignore|git(\/((modules|worktrees)\/.+\/)?(HEAD|config|packed-refs|commondir|gitdir|(info|refs|reftable)\/.+))?)$/s;
const MAX_BYTES = 4 << 20;

/** Whether the server reads this file by itself, even after a change is made. So it travels with the metadata, and is never absent. */
export function isRuleFile(path: ByteString, size: number): boolean {
  return size <= MAX_BYTES && path.includes('.git') && PATHS.test(path);
}

/** The names that epochfs reserves, and those that a checkpoint may have. */
import { EpochfsError } from '../system/errors.js';
import { shellQuote } from '../system/shell.js';

export const LATEST = 'latest';
export const LIVE = 'live';

export const CONTROL_NAME = '.epochfs';
/** What an attached directory holds underneath its mount. */
export const ORIGINALS_NAME = '.epochfs-originals';
export const NOTE_NAME = 'EPOCHFS-NOT-MOUNTED.txt';
/** No file at a workspace's root can have one of these names. */
export const RESERVED_NAMES: readonly string[] = [CONTROL_NAME, ORIGINALS_NAME, NOTE_NAME];
export const MAX_NAME_BYTES = 255;

/** A name is also a directory's, in `.epochfs/checkpoints`. */
function problemWith(name: string): string | undefined {
  if (name.trim() === '') return 'is blank';
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `is longer than ${MAX_NAME_BYTES} bytes`;
  if (['.', '..', LATEST, LIVE].includes(name)) return 'is reserved';
  if (/[/\\]/.test(name)) return 'contains a slash or a backslash';
  if (/[\p{Cc}\p{Cs}]/u.test(name)) return 'contains a control character';
  return undefined;
}

/** A name that can be used, and is as like `name` as may be. */
function usableName(name: string): string {
  const dashed = name
    .slice(0, 60)
    .replace(/[/\\\p{Cc}\p{Cs}]+/gu, '-')
    .replace(/^[\s.-]+|[\s-]+$/g, '');
  return problemWith(dashed) ? `${dashed || 'checkpoint'}-1` : dashed;
}

export function checkName(name: string): void {
  const problem = problemWith(name);
  if (problem) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `the checkpoint name '${name.slice(0, 80)}' ${problem}`,
      `choose another name, such as ${shellQuote(usableName(name))}`,
    );
  }
}

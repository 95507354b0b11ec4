/** The refusal of a command that has conflicts: their causes, and only those ways on that work. */
import type { Checkpoint } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';

const NAMED = 20;

function listOf(names: string[]): string {
  return names.slice(0, NAMED).join(', ') + (names.length > NAMED ? ` and ${names.length - NAMED} more` : '');
}

/** `stuck` are those in git that force leaves as they are. The others are someone else's changes. */
export function conflictError(
  conflicts: string[],
  stuck: string[],
  markable: boolean,
  target: Checkpoint | undefined,
): EpochfsError {
  const staying = new Set(stuck);
  const theirs = conflicts.filter((name) => !staying.has(name));
  const causes = [
    theirs.length > 0 && `someone else also changed ${listOf(theirs)}`,
    stuck.length > 0 && `in git, ${listOf(stuck)} cannot go back`,
  ];
  const ways = [
    markable && '--markers writes both versions of the lines that overlap',
    theirs.length > 0
      ? '--force overwrites their changes, after saving them in a checkpoint'
      : '--force takes back only the rest',
    stuck.length > 0 &&
      target &&
      `\`epochfs rollback ${shellQuote(target.name)}\` brings the old repository back, with the whole workspace as it was then`,
  ];
  return new EpochfsError(
    'CONFLICT',
    `conflict, so nothing was changed: ${causes.filter(Boolean).join('; and ')}`,
    ways.filter(Boolean).join('; '),
  );
}

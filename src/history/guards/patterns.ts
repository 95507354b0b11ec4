/** Patterns as people type them. */
import { ROOT, type View } from '../../store/index.js';
import { fromText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { expandTilde } from '../../system/tilde.js';
import { Protection } from './protection.js';

const [MAX_PATTERNS, MAX_LENGTH] = [1000, 1000];
const SEARCHED_ENTRIES = 20_000;

function refuse(pattern: string, problem: string, hint: string): never {
  throw new EpochfsError('INVALID_ARGUMENT', `the pattern '${pattern.slice(0, 80)}' ${problem}`, hint);
}

/** `./x` and an absolute path into one of `roots` become `/x`, as gitignore's syntax has it. */
export function tidiedPattern(given: string, roots: string[], view: View): string {
  const [, negation, text] = /^\ufeff?(!?)([^]*?)\r?\n?$/.exec(given)! as string[] as [
    string,
    string,
    string,
  ];
  if (text.trim() === '' || /[\0\n\r]/.test(text))
    refuse(given, 'is blank or has several lines', 'give each pattern as an argument of its own');
  if (text.length > MAX_LENGTH) refuse(given, `is longer than ${MAX_LENGTH} characters`, 'use a wildcard');
  if (text.startsWith('#')) refuse(given, 'would be a comment', 'put a backslash before the #');
  if (text.split('/').includes('..'))
    refuse(given, 'has .. in it', "give the path from the workspace's root");
  const absolute = expandTilde(text);
  const root = view.resolve(fromText(text)) ? undefined : roots.find((path) => isWithin(path, absolute));
  const anchored = root === undefined ? text.replace(/^\.(?:\/+|$)/, '/') : absolute.slice(root.length);
  return negation + (anchored === '' || anchored === '/' ? '*' : anchored);
}

export function checkCount(patterns: readonly unknown[]): void {
  if (patterns.length > MAX_PATTERNS)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `${patterns.length} rules are more than the limit of ${MAX_PATTERNS}`,
      'use wildcards, or name the directories',
    );
}

/** Whether it is known to match nothing. A large tree is not searched to its end. */
export function matchesNothing(pattern: string, view: View, patterns: number): boolean {
  const protection = new Protection([[pattern]]);
  return (
    !pattern.startsWith('!') &&
    protection.firstBelow(view, ROOT, '', SEARCHED_ENTRIES / patterns) === undefined
  );
}

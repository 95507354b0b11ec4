/** Checks the options that a method of the SDK is given. */
import type { Field } from '../api/fields.js';
import { MAX_ITEMS } from '../api/limits.js';
import { fieldsOf } from '../api/operation.js';
import type { OperationName } from '../api/operations/index.js';
import { EpochfsError } from '../system/errors.js';
import { declarationOf } from './declarations.js';

function refuse(message: string, known: string[]): never {
  const hint = known.length > 0 ? `the options are ${known.join(', ')}` : 'it takes no options';
  throw new EpochfsError('INVALID_ARGUMENT', message, hint);
}

/** A misspelt option is refused, not dropped: without its `preview` or its `paths`, a call would do more than was meant. */
export function checkKeys<T extends object>(options: T, known: string[]): T {
  if (typeof options !== 'object' || options === null || Array.isArray(options))
    refuse('the options must be an object', known);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  return unknown === undefined ? options : refuse(`unknown option '${unknown}'`, known);
}

/** Before they are sent, since so many may not fit in a request. */
export function checkPathCount(name: OperationName, input: Record<string, unknown>): void {
  for (const [key, { kind, max = MAX_ITEMS }] of fieldsOf(declarationOf(name))) {
    const paths = input[key];
    if (kind === 'paths' && Array.isArray(paths) && paths.length > max)
      throw new EpochfsError(
        'INVALID_ARGUMENT',
        `${paths.length} paths are more than the limit of ${max}`,
        'name the directories that hold them, or give them in several commands',
      );
  }
}

/**
 * Checks options against an operation's declaration. `operands` are the fields that the method takes by position,
 * and `hooks` the options that stay in this process. The server checks the values; a flag is checked here too,
 * because the client may act on it first.
 */
export function checkOptions<T extends object>(
  name: OperationName,
  options: T,
  { operands = [], hooks = [] }: { operands?: string[]; hooks?: string[] } = {},
): T {
  const fields = fieldsOf(declarationOf(name), 'sdk').filter(([key]) => !operands.includes(key));
  const known = [...fields.map(([key]) => key), ...hooks];
  const given = checkKeys(options, known) as Record<string, unknown>;
  const isBadFlag = ([key, { kind }]: [string, Field]): boolean =>
    kind === 'flag' && given[key] !== undefined && typeof given[key] !== 'boolean';
  const [bad] = fields.find(isBadFlag) ?? [];
  return bad === undefined ? options : refuse(`${bad} must be true or false`, known);
}

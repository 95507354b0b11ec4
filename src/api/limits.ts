/** The limits that both clients and the server apply. docs/conventions.md lists them. */
import { EpochfsError } from '../system/errors.js';

export const MAX_ITEMS = 10_000;
/** Printers and parsers of JSON recurse, and some stop at 100 levels, of which ours take a few. */
export const MAX_NESTING = 64;
export const NESTED_TOO_DEEPLY = `is nested deeper than the limit of ${MAX_NESTING} levels`;
export const MAX_ANSWER_BYTES = 1 << 30;

/** A value that contains itself is too. */
export function isNestedTooDeeply(value: unknown, levelsLeft = MAX_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isNestedTooDeeply(inner, levelsLeft - 1));
}

export function answerTooLarge(): EpochfsError {
  return new EpochfsError(
    'INVALID_ARGUMENT',
    'the answer is larger than the limit of 1 GiB',
    'ask for less, or delete old checkpoints; if the command was to change something, it has',
  );
}

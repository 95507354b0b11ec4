/** Reads the values of flags and arguments. What does not read is bad usage. */
import { type Argument, InvalidArgumentError, type Option } from 'commander';
import * as quantities from '../system/quantities.js';
import { expandTilde } from '../system/tilde.js';

export function nonBlank(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It is blank.');
  return value;
}

/** Gathers the values of a list. One may be a file's name, and so consist of spaces. */
export function eachNonEmpty(value: string, earlier: string[] = []): string[] {
  if (value === '') throw new InvalidArgumentError('It is empty.');
  return [...earlier, value];
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,14}$/.test(value)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(value);
}

export function refuse(wanted: string): never {
  throw new InvalidArgumentError(`Give ${wanted}.`);
}

export function wholeNumber(text: string): number {
  return quantities.parseCount(text) ?? refuse(quantities.A_COUNT);
}

export function sizeLimit(text: string): string {
  return quantities.parseSizeLimit(text) === undefined ? refuse(quantities.A_SIZE_LIMIT) : text;
}

/** A file or a directory on this machine. */
export function hostPath(text: string): string {
  return expandTilde(nonBlank(text));
}

/** Makes a flag or an argument take one of `choices`, in any case. */
export function oneOf<T extends Argument | Option>(taker: T, choices: readonly string[]): T {
  const exact = taker.choices(choices).parseArg!;
  taker.argParser((text) => exact(text.trim().toLowerCase(), undefined));
  return taker;
}

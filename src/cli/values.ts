/** Reads the values of flags and arguments. What does not read is bad usage. */
import { InvalidArgumentError } from 'commander';
import * as quantities from '../system/quantities.js';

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

function refuse(wanted: string): never {
  throw new InvalidArgumentError(`Give ${wanted}.`);
}

export function wholeNumber(text: string): number {
  return quantities.parseCount(text) ?? refuse(quantities.A_COUNT);
}

export function duration(text: string): string {
  return quantities.parseDuration(text) === undefined ? refuse(quantities.A_DURATION) : text;
}

export function sizeLimit(text: string): string {
  return quantities.parseSizeLimit(text) === undefined ? refuse(quantities.A_SIZE_LIMIT) : text;
}

export function seconds(text: string): number {
  return /^\d*\.?\d+$/.test(text) ? Number(text) : refuse('a number of seconds');
}

export function countOrAge(text: string): number | string {
  return quantities.parseKeep(text) ?? refuse(quantities.A_KEEP);
}

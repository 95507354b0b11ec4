/** Reads the values that are durations. They are apart from the others, since `checkpoint` does not load their library. */
import * as durations from '../system/durations.js';
import { refuse } from './values.js';

export function duration(text: string): string {
  return durations.parseLifetime(text) === undefined ? refuse(durations.A_DURATION) : text;
}

export function seconds(text: string): number {
  const amount = /^\s*\d*\.?\d+\s*$/.test(text) ? Number(text) : durations.parseDuration(text);
  return amount ?? refuse('a number of seconds, or a duration such as 10m');
}

export function interval(text: string): number {
  return durations.parseInterval(text) ?? refuse(durations.AN_INTERVAL);
}

export function countOrAge(text: string): number | string {
  return durations.parseKeep(text) ?? refuse(durations.A_KEEP);
}

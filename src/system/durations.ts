/** Durations as people type them. Each parser gives undefined for anything else. */
import parse from 'parse-duration';
import { parseCount } from './quantities.js';

const [DAY, WEEK] = [86_400, 604_800];
const LETTERS = { d: DAY, h: 3600, m: 60, s: 1 };
/** The library passes over what it cannot read, and takes `1,5h` for 15 hours. So it is given only this form. */
const AMOUNTS = /^(?:(?:\d{1,9}(?:\.\d{1,9})?|\.\d{1,9}) ?[a-z]+(?:,? and |, ?| )?){1,8}$/i;

export const A_DURATION = 'a duration such as 7d, 1h30m or "3 months" (minutes are a small m)';
export const A_KEEP = `a count such as 20, or ${A_DURATION}`;
export const AN_INTERVAL = `a whole number of seconds, or never, or ${A_DURATION}`;

/** In seconds. Months and years are rounded to days, and a lone `M` is refused since it may mean months. */
export function parseDuration(given: string): number | undefined {
  const text = given.trim().replace(/\s+/g, ' ');
  if (!AMOUNTS.test(text) || /\d ?M(?![a-zA-Z])/.test(text)) return undefined;
  const units = text.match(/(?<=\d ?)[a-z]+/gi)!.map((unit) => parse(`1${unit}`, 's'));
  if (units.includes(null)) return undefined;
  const step = units.some((unit) => unit! > WEEK) ? DAY * 1000 : 1;
  return (Math.round(parse(text)! / step) * step) / 1000;
}

/** In seconds, of which `never` has infinitely many. */
export function parseLifetime(text: string): number | undefined {
  return /^(never|forever|off)$/i.test(text.trim()) ? Infinity : parseDuration(text);
}

/** In whole seconds, where 0 is never. */
export function parseInterval(text: string): number | undefined {
  const seconds = parseCount(text) ?? parseLifetime(text);
  return seconds === Infinity ? 0 : seconds && Math.ceil(seconds);
}

/** A count, or a duration as a whole number and one letter. To keep for ever is 0. */
export function parseKeep(text: string): number | string | undefined {
  const exact = parseLifetime(text);
  if (exact === undefined) return parseCount(text);
  if (exact === Infinity) return 0;
  if (/^\s*\d+\s*[smhdw]\s*$/i.test(text)) return text.replace(/\s/g, '').toLowerCase();
  const seconds = Math.ceil(exact);
  const [letter, length] = Object.entries(LETTERS).find(([, length]) => seconds % length === 0)!;
  const spelling = `${seconds / length}${letter}`;
  return parseDuration(spelling) === undefined ? undefined : spelling;
}

/** Times as people type them after an `@`. */
import { parseDuration } from '../../system/durations.js';
import { EpochfsError } from '../../system/errors.js';

/** Milliseconds ago, or since 1970. */
export type Asked = { ago: number } | { at: number };

const CLOCK = String.raw`(?<hour>\d\d?)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d{1,9}))?)?)? ?(?<half>am|pm)?`;
const DAY = String.raw`(?<date>\d{4}-\d\d-\d\d)|(?<word>today|yesterday)`;
const TIME = new RegExp(`^(?:${DAY})?(?:(?:^|t| | at )${CLOCK} ?(?<zone>z|utc|[+-]\\d\\d(?::?\\d\\d)?)?)?$`);

/** Git's `2.hours.ago` and `an hour ago` are durations too. */
function agoOf(text: string): number | undefined {
  const amounts = text
    .replace(/[ .]?ago$/i, '')
    .replace(/\.(?=[a-z])|(?<=[a-z])\./gi, ' ')
    .replace(/\ban? /gi, '1 ');
  const seconds = /^now$/i.test(text) ? 0 : parseDuration(amounts);
  return seconds && seconds * 1000;
}

function twoDigits(value: string | number): string {
  return String(value).padStart(2, '0');
}

function localDay(now: number, daysAgo: number): string {
  const day = new Date(now);
  day.setDate(day.getDate() - daysAgo);
  return `${day.getFullYear()}-${twoDigits(day.getMonth() + 1)}-${twoDigits(day.getDate())}`;
}

/** A time of day alone is the last one that has been. */
function timeOf(text: string, now: number): number {
  const parts: Partial<Record<string, string>> | undefined = TIME.exec(text)?.groups;
  const { date, word, hour, minute, second = '00', fraction = '', half, zone = '' } = parts ?? {};
  if (hour === undefined ? !date && !word : (!minute && !half) || (half && Number(hour) > 12)) return NaN;
  if (date && new Date(`${date}T00:00Z`).toJSON()?.slice(0, 10) !== date) return NaN;
  if (word === 'yesterday' && hour === undefined) return now - 86_400_000;
  const hours = half ? (Number(hour) % 12) + (half === 'pm' ? 12 : 0) : (hour ?? 0);
  const offset = /^[+-]/.test(zone)
    ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`
    : zone && 'Z';
  const on = (day: string): number =>
    Date.parse(
      `${day}T${twoDigits(hours)}:${minute ?? '00'}:${second}.${fraction.padEnd(3, '0').slice(0, 3)}${offset}`,
    );
  const time = on(date ?? localDay(now, Number(word === 'yesterday')));
  return !date && !word && time > now ? on(localDay(now, 1)) : time;
}

/** A server outlives the shell that started it, so local times are read in the zone of the client, which is its `TZ`. */
export function inZone<T>(zone: string | undefined, action: () => T): T {
  const own = process.env.TZ;
  const enter = (name: string | undefined): unknown =>
    name === undefined ? delete process.env.TZ : (process.env.TZ = name);
  if (zone === own) return action();
  enter(zone);
  try {
    return action();
  } finally {
    enter(own);
  }
}

export function localTime(time: number): string {
  return `${localDay(time, 0)} ${new Date(time).toTimeString().slice(0, 8)}`;
}

/** `ref` starts with the `@`. */
export function parseTime(ref: string, now: number): Asked {
  const text = ref
    .slice(1)
    .trim()
    .replace(/^\{(.*)\}$/, '$1')
    .replace(/\s+/g, ' ');
  const ago = agoOf(text);
  if (ago !== undefined) return { ago };
  const at = timeOf(text.toLowerCase(), now);
  if (at <= now) return { at };
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    Number.isNaN(at) ? `'${ref.slice(0, 80)}' is neither a checkpoint nor a time` : `${ref} is in the future`,
    'write a time like @10m, "@2 hours ago", @14:32 or @2026-03-01T14:32:05+01:00',
  );
}

import { expect, test } from 'vitest';
import { momentAt } from '../../src/history/moments/resolve.js';
import { outdated } from '../../src/history/moments/thinning.js';
import { inZone, parseTime } from '../../src/history/moments/times.js';

const NOW = Date.parse('2026-03-01T15:00:00+01:00');
const parsed = (ref: string) => inZone('Europe/Berlin', () => parseTime(ref, NOW));
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

test.each([
  ['@10m', 10 * MINUTE],
  ['@2 hours ago', 2 * HOUR],
  ['@2 Hours Ago ', 2 * HOUR],
  ['@{2.hours.ago}', 2 * HOUR],
  ['@1h30m', 90 * MINUTE],
  ['@1.5h', 90 * MINUTE],
  ['@an hour ago', HOUR],
  ['@now', 0],
])('%s is a time ago', (ref, ago) => expect(parsed(ref)).toEqual({ ago }));

test.each([
  ['@14:32', '2026-03-01T14:32:00+01:00'],
  ['@2:32pm', '2026-03-01T14:32:00+01:00'],
  ['@16:00', '2026-02-28T16:00:00+01:00'],
  ['@yesterday 9:05', '2026-02-28T09:05:00+01:00'],
  ['@2026-03-01 14:32:05', '2026-03-01T14:32:05.999+01:00'],
  ['@2026-03-01T14:32:05+01:00', '2026-03-01T13:32:05.999Z'],
  ['@15:00:00', '2026-03-01T15:00:00+01:00'],
  ['@2026-03-01T13:32:05.250Z', '2026-03-01T13:32:05.250Z'],
  ['@2025-07-01', '2025-07-01T00:00:00+02:00'],
])('%s is %s', (ref, time) => expect(parsed(ref)).toEqual({ at: Date.parse(time) }));

test.each(['@', '@10', '@3M', '@25:00', '@2026-02-30', '@soon', '@-5m'])('%s is refused', (ref) => {
  expect(() => parsed(ref)).toThrow('neither a checkpoint nor a time');
});

test('a time to come is refused as that', () => expect(() => parsed('@2026-03-02')).toThrow('in the future'));

test('after the clock is set back by an hour, an age and a time of day both find their moment', () => {
  const start = Date.now() + 30 * MINUTE;
  const all = [
    { epoch: 1, time: start - 3 * HOUR, skew: 0 },
    { epoch: 2, time: start, skew: 0 },
    { epoch: 3, time: start + 10 * MINUTE, skew: HOUR },
    { epoch: 4, time: start + 25 * MINUTE, skew: HOUR },
  ];
  const store = { moments: { on: () => all, now: () => ({ time: Date.now() + HOUR, skew: HOUR }) } };
  const clock = (minutesAgo: number) => `@${new Date(Date.now() - minutesAgo * MINUTE).toISOString()}`;
  const found = ['@1m', '@10m', '@25m', '@40m', clock(1), clock(10), clock(90)].map(
    (ref) => momentAt(store as never, {} as never, ref).epoch,
  );
  expect(found).toEqual([4, 3, 2, 1, 4, 3, 1]);
});

test('moments are kept whole for a day, then by ten minutes, then by the hour, and go after 30 days', () => {
  const all = Array.from({ length: 32 * 24 * 60 }, (_, n) => ({ time: NOW - 32 * DAY + n * MINUTE }));
  const gone = new Set(outdated(all as never, NOW));
  const keptOn = (day: number) =>
    all.filter((one) => !gone.has(one as never) && Math.ceil((NOW - one.time) / DAY) === day).length;
  expect([1, 3, 10, 32].map(keptOn)).toEqual([1440, 144, 24, 0]);
});

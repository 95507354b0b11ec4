import { afterEach, describe, expect, test, vi } from 'vitest';
import { checkedCron, nextRun } from '../../src/home/cron.js';
import { Scheduler } from '../../src/server/background/timers.js';
import { excessOf, lastOffersTaken, worthwhile } from '../../src/history/budget.js';
import { expired } from '../../src/history/retention.js';
import { parseDuration, parseInterval, parseKeep } from '../../src/system/durations.js';
import { parseSizeLimit } from '../../src/system/quantities.js';

const DAY = 86_400;
const KINDS = { n: 'named', a: 'automatic', s: 'safety' };

/** One checkpoint a day, the last a day ago. The letter gives the kind; `!` pins, and `^` makes an anchor. */
function history(text: string) {
  const checkpoints = text.split(' ').map((name, epoch, all) => ({
    name,
    epoch,
    kind: KINDS[name[0]],
    pinned: name.includes('!'),
    createdAt: (epoch - all.length) * DAY * 1000,
  }));
  return [
    checkpoints,
    new Set(checkpoints.filter(({ name }) => name.includes('^')).map(({ epoch }) => epoch)),
  ];
}

const names = (checkpoints) => checkpoints.map(({ name }) => name).join(' ');

test.each([
  ['n1 n2 n3 n4', { keep: 2 }, 'n1 n2'],
  ['n1 n2 n3! n4', { keep: 2 }, 'n1'],
  ['n1^ n2 n3', { keep: 1 }, 'n2'],
  ['s1 n1 s2 n2 s3', { keep: 2 }, 's1'],
  ['n1 s1 s2 s3', { keep: 2 }, 's1'],
  ['n1 s1 n2! n3^', { keep: 0 }, 'n1 s1'],
  ['n1 a1 s1 a2 n2', { keep: 2, coversNamed: false }, 'a1 s1'],
  ['n1 a1 s1 a2', { seconds: 1.5 * DAY, coversNamed: false }, 'a1 s1'],
  ['n1 a1! a2^ a3', { seconds: 1.5 * DAY }, 'n1'],
  ['n1 n2 n3 n4', { keep: 1, seconds: 3.5 * DAY }, 'n1'],
  ['n1 n2 n3 n4', { keep: 3, seconds: 0 }, 'n1'],
])('of %s, the rule %j removes %s', (text, rule, gone) => {
  const [checkpoints, anchors] = history(text);
  expect(names(expired(checkpoints, { coversNamed: true, ...rule }, anchors, 0))).toBe(gone);
});

describe('the disk budget', () => {
  const GB = 1e9;
  const offers = (...bytes) => bytes.map((bytes, time) => ({ stage: 0, time, bytes }));

  test.each([
    ['is a tenth of a large disk', 500, 300, 50],
    ['is half of what would be free without history', 500, 20, 20],
    ['is at least 1 GB of a small disk', 4, 2, 1],
  ])('%s', (_, total, available, budget) => {
    const disk = { total: total * GB, available: available * GB };
    expect(excessOf(disk, budget * GB)).toBe(0);
    expect(excessOf(disk, budget * GB + 1000) / GB).toBeCloseTo(budget / 4);
  });

  test('gives way to a request that history can make room for, and to no other', () => {
    const disk = { total: 500 * GB, available: 20 * GB };
    expect(excessOf(disk, 10 * GB, 25 * GB)).toBeGreaterThan(5 * GB);
    expect(excessOf(disk, 10 * GB, 31 * GB)).toBe(0);
  });

  test('spares the newest checkpoints that together hold a trifle', () => {
    const disk = { total: 500 * GB, available: 0 };
    expect(worthwhile(offers(10, 0, GB, 1e6, 1e6), disk).map(({ time }) => time)).toEqual([0, 2]);
    expect(worthwhile(offers(5e6, 5e6), disk)).toEqual([]);
  });

  test("takes the oldest of all workspaces first, and any workspace's safety checkpoints last", () => {
    const all = new Map([
      [
        'a',
        [
          { stage: 0, time: 5, bytes: 10 },
          { stage: 1, time: 1, bytes: 10 },
        ],
      ],
      [
        'b',
        [
          { stage: 0, time: 3, bytes: 10 },
          { stage: 0, time: 7, bytes: 10 },
        ],
      ],
    ]);
    const times = (excess) =>
      Object.fromEntries([...lastOffersTaken(all, excess)].map(([name, { time }]) => [name, time]));
    expect([0, 10, 11, 30, 31].map(times)).toEqual([
      {},
      { b: 3 },
      { a: 5, b: 3 },
      { a: 5, b: 7 },
      { a: 1, b: 7 },
    ]);
  });
});

test.each([
  ['90s', 90],
  ['5m', 300],
  ['2H', 7200],
  [' 1 w', 7 * DAY],
  ['7 days', 7 * DAY],
  ['7\u00a0Days', 7 * DAY],
  ['1h30m', 5400],
  ['1 hour, and 30 Minutes', 5400],
  ['1.5h', 5400],
  ['1.1h', 3960],
  ['.5d', DAY / 2],
  ['1 month', 30 * DAY],
  ['1y', 365 * DAY],
  ['0s', 0],
])('the duration %j is %d seconds', (text, seconds) => expect(parseDuration(text)).toBe(seconds));

test('what may be misread is no duration', () => {
  const texts = [
    '5M',
    '1h30M',
    '7',
    '-1d',
    'd',
    '1,5h',
    '1 000d',
    '1h30',
    '1h 3x',
    'in 5m',
    '1e3s',
    '1:30',
    '',
  ];
  expect([...texts, '1d'.repeat(50_000)].filter((text) => parseDuration(text) !== undefined)).toEqual([]);
});

test('what to keep gets one spelling, an interval is seconds, and never is 0 for both', () => {
  const keeps = ['20', '2 W', '7 days', '1h30m', '1.5d', 'never', 'Forever'];
  expect(keeps.map(parseKeep)).toEqual([20, '2w', '7d', '90m', '36h', 0, 0]);
  expect(['60', '1h', '0.2s', 'never', 'soon'].map(parseInterval)).toEqual([60, 3600, 1, 0, undefined]);
});

test('a schedule may be a name', () => {
  expect(['@daily', ' @Weekly', 'hourly'].map(checkedCron)).toEqual(['@daily', '@weekly', '@hourly']);
  expect(nextRun('@monthly')).toEqual(nextRun('0 0 1 * *'));
});

test('sizes take either case, and a forgotten unit is refused', () => {
  expect(['20G', '20gb', '500m', '1.5 GiB', '0'].map(parseSizeLimit)).toEqual([
    2e10,
    2e10,
    5e8,
    1.5 * 2 ** 30,
    0,
  ]);
  expect(['20', '', 'G', '1,5G', '-1G', '0.1'].filter((text) => parseSizeLimit(text) !== undefined)).toEqual(
    [],
  );
});

test.each([
  ['@reboot', 'five fields'],
  ['* * * * * *', 'five fields'],
  ['61 * * * *', 'minute'],
  ['0 0 31 2 *', 'never comes'],
])('%s is refused as a schedule', (cron, cause) => {
  expect(() => checkedCron(cron)).toThrow(cause);
});

describe('the scheduler', () => {
  afterEach(() => void (vi.useRealTimers(), vi.unstubAllEnvs()));

  function started(...crons: string[]) {
    vi.stubEnv('TZ', 'Asia/Kolkata');
    vi.useFakeTimers({ now: new Date('2030-01-01T00:00+05:30') });
    const runs: string[] = [];
    const scheduler = new Scheduler(() => runs.push(new Date().toISOString().slice(5, 16)));
    scheduler.follow(crons);
    return { scheduler, runs };
  }

  test('runs in local time, once for expressions that coincide, and wakes for nothing else', () => {
    const { scheduler, runs } = started('0 12 * * *', '0 12,18 1 * *');
    for (let wakes = 0; wakes < 3; wakes++) vi.advanceTimersToNextTimer();
    expect(runs).toEqual(['01-01T06:30', '01-01T12:30', '01-02T06:30']);
    scheduler.follow([]);
    expect(vi.getTimerCount()).toBe(0);
  });

  test('waits longer than one timer can', () => {
    const { runs } = started('0 12 1 6 *');
    vi.advanceTimersByTime(200 * DAY * 1000);
    expect(runs).toEqual(['06-01T06:30']);
  });

  test('makes up once for the times that the machine slept through', () => {
    const { scheduler, runs } = started('0 12 * * *');
    vi.setSystemTime(new Date('2030-01-05T00:00Z'));
    scheduler.alarm.check();
    vi.advanceTimersByTime(1000);
    expect(runs).toEqual(['01-05T00:00']);
  });
});

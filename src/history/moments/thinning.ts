/** Which moments go for their age, their number or their size. Nothing here changes the store. */
import type { Epoch, Moment, OldVersion, Store } from '../../store/index.js';
import type { Disk } from '../budget.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** Up to each age, one moment is kept for each period. Zero keeps all. */
const PERIODS: [age: number, period: number][] = [
  [DAY, 0],
  [7 * DAY, 10 * MINUTE],
  [30 * DAY, HOUR],
];
/** More than a day has seconds. Each takes a few hundred bytes of the server's memory. */
export const MAX_MOMENTS = 100_000;

/** A fiftieth of the disk but at most 2 GB, and at most a quarter of what would be free without them. */
export function defaultBudget({ total, available }: Disk, held: number): number {
  return Math.min(total / 50, 2e9, (available + held) / 4);
}

/**
 * Takes one branch's moments. A moment is as old as the one that follows it, since it is the state until then. Of each
 * period the last is kept.
 */
export function outdated(moments: readonly Moment[], now: number): Moment[] {
  return moments.filter(({ time }, at) => {
    const until = moments[at + 1]?.time;
    if (until === undefined) return false;
    const period = PERIODS.find(([age]) => now - until < age)?.[1];
    return period === undefined || (period > 0 && Math.floor(time / period) === Math.floor(until / period));
  });
}

export type Held = Pick<OldVersion, 'ino' | 'epoch' | 'until' | 'bytes'>;

export function bytesIn(versions: Held[]): number {
  return versions.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** The fewest of the oldest that hold so many bytes, or all. No moment after the epoch that it gives has any of them. */
export function oldestHolding(versions: Held[], bytes: number): [Held[], Epoch | undefined] {
  let left = bytes;
  const taken = versions
    .toSorted((a, b) => a.until - b.until)
    .filter((version) => (left -= version.bytes) + version.bytes > 0);
  const last = taken.at(-1);
  return [taken, last && ((last.until > last.epoch ? last.until - 1 : last.until) as Epoch)];
}

/** Those that descend from an epoch which wrote one of the versions. No other can have any of them. */
export function mayHold(epochs: Store['epochs'], moments: Moment[], versions: Held[]): Moment[] {
  const tops: Epoch[] = [];
  const isBelow = (epoch: Epoch): boolean => tops.some((top) => epochs.sees(epoch, top));
  for (const epoch of [...new Set(versions.map((version) => version.epoch))].sort((a, b) => a - b))
    if (!isBelow(epoch)) tops.push(epoch);
  return moments.filter(({ epoch }) => isBelow(epoch));
}

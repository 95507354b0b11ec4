import { randomInt } from 'node:crypto';

function setting(name: string, otherwise: number): number {
  const value = Number(process.env[name] || otherwise);
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new Error(`${name} must be a whole number, not "${process.env[name]}"`);
}

/** Set `EPOCHFS_TEST_SEED` to repeat a run. */
export const seed = setting('EPOCHFS_TEST_SEED', randomInt(2 ** 31));

/** How much to do: `$EPOCHFS_TEST_<name>` if it is set, else `long` under `EPOCHFS_TEST_LONG=1`, else `quick`. */
export function count(name: string, quick: number, long: number): number {
  return setting(`EPOCHFS_TEST_${name}`, process.env.EPOCHFS_TEST_LONG === '1' ? long : quick);
}

/** For a test whose length is a setting. Each command that it runs has a timeout of its own. */
export const UNHURRIED = { timeout: 12 * 3600_000 };

/** Prints past the reporter, which may hide what a passing test logs. */
export function announce(text: string): void {
  process.stdout.write(`${text} (EPOCHFS_TEST_SEED=${seed})\n`);
}

/** The same seed gives the same choices. */
export class Random {
  constructor(private state: number = seed) {}

  /** From 0 to `limit` - 1. */
  below(limit: number): number {
    let mixed = (this.state = (this.state + 0x9e3779b9) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return Math.floor((((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32) * limit);
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** A key of the table, as often as its row's weight says. */
  weighted(table: Record<string, { weight: number }>): string {
    return this.pick(Object.entries(table).flatMap(([name, { weight }]) => Array(weight).fill(name)));
  }

  bytes(length: number): Buffer {
    return Buffer.from(Array.from({ length }, () => this.below(256)));
  }

  /** A generator whose choices do not depend on how many this one makes later. */
  fork(): Random {
    return new Random(this.below(2 ** 32));
  }
}

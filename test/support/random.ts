import { randomInt } from 'node:crypto';
import { setting } from './sizes.js';

/** Set `EPOCHFS_TEST_SEED` to repeat a run. */
export const seed = setting('EPOCHFS_TEST_SEED', randomInt(2 ** 31));

/** Prints what a random test does, with its seed, past the reporter, which may hide what a passing test logs. */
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

export const MiB = 1024 * 1024;

/** How much work each suite does. The goals are set for `FULL`. */
export const FULL = {
  /** Whether the real tree has the system's C headers as well as npm. */
  headers: true,
  fewFiles: 100,
  manyFiles: 100_000,
  mostFiles: 1_000_000,
  largeFileMiB: 1024,
  checkpoints: 10_000,
  turns: 3000,
  moments: 30_000,
  /** Samples per round, for work that takes milliseconds. */
  samples: 10,
  cSources: 60,
  smallWrites: 16_000,
  /** The length of a measurement that runs for a set time. */
  seconds: 5,
  /** After its last work, the server ends its threads, and V8 shrinks its heap once, up to 100 s later. */
  restSeconds: 120,
};

export type Size = typeof FULL;

export const QUICK: Size = {
  ...FULL,
  headers: false,
  manyFiles: 3000,
  mostFiles: 10_000,
  largeFileMiB: 32,
  checkpoints: 200,
  turns: 200,
  moments: 500,
  cSources: 8,
  smallWrites: 1000,
  seconds: 1,
  restSeconds: 6,
};

export function count(n: number): string {
  return n.toLocaleString('en-US');
}

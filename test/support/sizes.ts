/** `make test` and `make test-long` run the same tests. These say how much each of them does. */

/** The whole number in an environment variable. Empty counts as unset. */
export function setting(name: string, otherwise: number): number {
  const value = Number(process.env[name] || otherwise);
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new Error(`${name} must be a whole number, not "${process.env[name]}"`);
}

/** Whether this is `make test-long`. `EPOCHFS_TEST_LONG` is off when it is 0, empty or unset. */
export const isLong = setting('EPOCHFS_TEST_LONG', 0) > 0;

/** A number of rounds, files or bytes: `$EPOCHFS_TEST_<name>` if that is set, or else `quick` or `long`. */
export function count(name: string, quick: number, long: number): number {
  return setting(`EPOCHFS_TEST_${name}`, isLong ? long : quick);
}

/** Options for a test whose length is a `count`. Each command that it runs still has a timeout. */
export const NO_TIME_LIMIT = { timeout: 12 * 3600_000 };

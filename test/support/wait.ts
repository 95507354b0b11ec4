import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 60_000;
const LONGEST_PAUSE_MS = 25;

/**
 * Waits until `probe` gives something, and returns that. It looks often at first, so that a short wait is
 * short, and then seldom, so that a long one is cheap. For a job's output, `Job.printed` needs no polling.
 */
export async function until<T>(what: string, probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  const start = Date.now();
  for (let waited = 0; waited < TIMEOUT_MS; waited = Date.now() - start) {
    const found = await probe();
    if (found) return found;
    await sleep(Math.min(1 + waited / 100, LONGEST_PAUSE_MS));
  }
  throw new Error(`timed out waiting for ${what}`);
}

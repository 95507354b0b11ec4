import type { Driver } from '../fuse/driver.js';

const EVERY_MS = 2;

/**
 * Returns a function for the loops of work that cannot await, because its own live tree must not change meanwhile. Every few
 * milliseconds, it serves the requests that wait at the other mounts. No timer, command or collection runs there.
 */
export function interludesFor(others: () => Driver[]): () => void {
  let due = 0;
  return () => {
    if (performance.now() < due) return;
    try {
      for (const driver of others()) driver.serveWaiting?.();
    } catch (error) {
      // It ends the server as in any request, but must not leave an application half done.
      setImmediate(() => {
        throw error;
      });
    }
    due = performance.now() + EVERY_MS;
  };
}

import type { WatchEvent } from '../api/results/index.js';
import { codeOf } from '../system/errors.js';
import type { Client } from './client.js';

/** Goes on with the next server when one is replaced, and ends with the mount. */
export async function* watch(client: Client, signal: AbortSignal | undefined): AsyncGenerator<WatchEvent> {
  for (let started = false; ;) {
    try {
      for await (const event of client.stream('watch', {}, signal)) {
        started = true;
        yield event;
      }
      return;
    } catch (error) {
      if (started && codeOf(error) === 'NOT_MOUNTED') return;
      if (!started || codeOf(error) !== 'SERVER_UNAVAILABLE') throw error;
    }
  }
}

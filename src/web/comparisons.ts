/** Comparisons that callers share while they run, and that are kept for a while afterwards. */
import { LRUCache } from 'lru-cache';
import { Client } from '../sdk/client.js';

const CACHED_FILES = 400_000;
/** Only a purge changes what lies between two checkpoints, and it raises no event. */
const CACHED_MS = 60_000;

interface Running<T> {
  client: Client;
  result: Promise<T>;
  waiting: number;
}

/** A name can pass to another checkpoint, and the live tree moves on. */
export function isFixed({ from, to }: { from?: string; to?: string }): boolean {
  return [from, to].every((ref) => ref?.startsWith('epoch/'));
}

export class Comparisons<T extends object> {
  readonly finished: LRUCache<string, T>;
  readonly #running = new Map<string, Running<T>>();

  constructor(filesIn: (result: T) => number) {
    this.finished = new LRUCache<string, T>({
      maxSize: CACHED_FILES,
      sizeCalculation: (result) => Math.min(filesIn(result) + 10, CACHED_FILES),
      ttl: CACHED_MS,
      updateAgeOnGet: true,
      ttlAutopurge: true,
    });
  }

  /** Callers with the same key share one comparison, which stops when the last of them has left. */
  async get(
    key: string | undefined,
    { place }: Client,
    signal: AbortSignal,
    compare: (client: Client) => Promise<T>,
  ): Promise<T> {
    const known = key && this.finished.get(key);
    if (known) return known;
    const running = (key && this.#running.get(key)) || this.#start(key, new Client(place), compare);
    running.waiting++;
    signal.addEventListener('abort', () => {
      if (--running.waiting > 0) return;
      if (key && this.#running.get(key) === running) this.#running.delete(key);
      void running.client.close();
    });
    return running.result;
  }

  /** On a connection of its own, since closing that is how the server is told to stop. */
  #start(key: string | undefined, client: Client, compare: (client: Client) => Promise<T>): Running<T> {
    const running = { client, result: compare(client), waiting: 0 };
    if (key) this.#running.set(key, running);
    running.result = running.result
      .then((result) => (key && this.finished.set(key, result), result))
      .finally(() => {
        if (key && this.#running.get(key) === running) this.#running.delete(key);
        void client.close();
      });
    return running;
  }
}

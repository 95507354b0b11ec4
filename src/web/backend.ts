/** The web server's way to a workspace. It reads no file itself: every byte comes from the history. */
import { LRUCache } from 'lru-cache';
import type { Input } from '../api/operations/index.js';
import type { DiffStat } from '../api/results/index.js';
import { Client } from '../sdk/client.js';
import type { Workspace } from '../sdk/workspace.js';
import { readUpTo } from '../system/streams.js';
import { HttpError } from './failures.js';

const MAX_FILE_BYTES = 10 << 20;
const CACHED_FILES = 200_000;
/** Only a purge changes what lies between two checkpoints, and it raises no event. */
const CACHED_MS = 60_000;

interface Comparison {
  client: Client;
  result: Promise<DiffStat>;
  waiting: number;
}

/** A name can pass to another checkpoint, and the live tree moves on. */
function isFixed({ from, to }: Input<'diffStat'>): boolean {
  return [from, to].every((ref) => ref?.startsWith('epoch/'));
}

export class Backend {
  readonly client: Client;
  readonly #running = new Map<string, Comparison>();
  readonly #finished = new LRUCache<string, DiffStat>({
    maxSize: CACHED_FILES,
    sizeCalculation: ({ files }) => Math.min(files.length + 10, CACHED_FILES),
    ttl: CACHED_MS,
    updateAgeOnGet: true,
    ttlAutopurge: true,
  });

  constructor(readonly workspace: Workspace) {
    this.client = workspace.client;
  }

  /**
   * Callers that ask the same share one comparison, which stops when the last of them has left.
   * Where a side can change, they must also give the same `snapshot`.
   */
  async diff(
    params: Input<'diffStat'>,
    snapshot: string | undefined,
    signal: AbortSignal,
  ): Promise<DiffStat> {
    const key = isFixed(params) ? JSON.stringify(params) : snapshot && JSON.stringify([params, snapshot]);
    const known = key && this.#finished.get(key);
    if (known) return known;
    const comparison = (key && this.#running.get(key)) || this.#compare(params, key);
    comparison.waiting++;
    signal.addEventListener('abort', () => {
      if (--comparison.waiting > 0) return;
      if (key && this.#running.get(key) === comparison) this.#running.delete(key);
      void comparison.client.close();
    });
    return comparison.result;
  }

  /** A symbolic link gives its target. */
  async read(params: Input<'read'>, signal: AbortSignal): Promise<Buffer<ArrayBuffer>> {
    const content = await readUpTo(MAX_FILE_BYTES, this.client.stream('read', params, signal));
    if (content) return content;
    throw new HttpError('TOO_LARGE', `${params.path} is larger than 10 MiB`, 'use `epochfs cat`');
  }

  /** On a connection of its own, since closing that is how the server is told to stop. */
  #compare(params: Input<'diffStat'>, key: string | undefined): Comparison {
    const client = new Client(this.client.place);
    const comparison = { client, result: client.call('diffStat', params), waiting: 0 };
    if (key) this.#running.set(key, comparison);
    comparison.result = comparison.result
      .then((stat) => (key && this.#finished.set(key, stat), stat))
      .finally(() => {
        if (key && this.#running.get(key) === comparison) this.#running.delete(key);
        void client.close();
      });
    return comparison;
  }
}

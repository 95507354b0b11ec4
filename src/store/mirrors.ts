import { breathe } from '../system/tasks.js';
import type { Engine } from './engine.js';
import type { Flusher } from './flusher.js';
import type { Table } from './index/table.js';
import type { Mirror } from './types.js';

/** The mirrors of the plain directory's files, by the host's id for each. They are in the index alone, and in no journal. */
export class MirrorTable {
  readonly #table: Table<string, Mirror>;
  readonly #flusher: Flusher;

  constructor({ state, flusher }: Engine) {
    this.#table = state.mirrors;
    this.#flusher = flusher;
  }

  get(id: string): Mirror | undefined {
    return this.#table.get(id);
  }

  set(id: string, mirror: Mirror): void {
    this.#table.put(id, mirror);
  }

  delete(id: string): void {
    this.#table.delete(id);
  }

  /** In batches, between which the mounts are served and the disk keeps up. */
  async *all(): AsyncGenerator<[id: string, mirror: Mirror][]> {
    for await (const ids of this.#table.keys()) {
      yield ids.flatMap((id): [string, Mirror][] => {
        const mirror = this.get(id);
        return mirror ? [[id, mirror]] : [];
      });
      await (this.#flusher.drain() ?? breathe());
    }
  }
}

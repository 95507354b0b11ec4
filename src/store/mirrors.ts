import { tolerating } from '../system/errors.js';
import { breathe } from '../system/tasks.js';
import type { Engine } from './engine.js';
import type { Table } from './index/table.js';
import type { Mirror } from './types.js';

const RECORD_CHANGES = 500;

/** The mirrors of the plain directory's files, by the host's id for each. Changes reach the journal in batches, within a tick. */
export class MirrorTable {
  readonly #table: Table<string, Mirror>;
  readonly #engine: Engine;
  readonly #unjournalled: [string, Mirror | null][] = [];

  constructor(engine: Engine) {
    this.#table = engine.state.mirrors;
    this.#engine = engine;
  }

  get(id: string): Mirror | undefined {
    return this.#table.get(id);
  }

  set(id: string, mirror: Mirror): void {
    this.#table.put(id, mirror);
    this.#note(id, mirror);
  }

  delete(id: string): void {
    this.#table.delete(id);
    this.#note(id, null);
  }

  /** On a full disk the index alone gets them. A file without a mirror is compared by its content. */
  journal(): void {
    const changes = this.#unjournalled.splice(0);
    if (changes.length > 0 && !this.#engine.journal.hasFailed)
      tolerating(['ENOSPC', 'EDQUOT'], () => this.#engine.commit(['mirrors', changes]));
  }

  /** In batches, between which the mounts are served and the disk keeps up. */
  async *all(): AsyncGenerator<[id: string, mirror: Mirror][]> {
    for await (const ids of this.#table.keys()) {
      yield ids.flatMap((id): [string, Mirror][] => {
        const mirror = this.get(id);
        return mirror ? [[id, mirror]] : [];
      });
      await (this.#engine.flusher.drain() ?? breathe());
    }
  }

  #note(id: string, mirror: Mirror | null): void {
    const count = this.#unjournalled.push([id, mirror]);
    if (count === RECORD_CHANGES) this.journal();
    else if (count === 1) setImmediate(() => this.journal());
  }
}

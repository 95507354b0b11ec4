import type { Store } from '../../store/store.js';
import type { Epoch, Ino } from '../../store/types.js';
import type { View } from '../../store/view.js';
import { breathe, Queue } from '../../system/tasks.js';
import { Footprint } from './footprint.js';
import { digestOf } from './tree.js';

interface Reading {
  epoch: Epoch;
  known: Map<Ino, string>;
  footprint: Footprint;
  purges: number;
}

/** A directory's digest covers all that is below it. */
function forgetUpwards(view: View, ino: Ino, known: Map<Ino, string>, seen: Set<Ino>): void {
  if (seen.size === seen.add(ino).size) return;
  known.delete(ino);
  for (const [directory] of view.find(ino)?.links ?? []) forgetUpwards(view, directory, known, seen);
}

/**
 * The digests of checkpoints' content. The last reading is kept, so the next reads only what differs from it,
 * for as long as no file that it was read from has been touched.
 */
export class Digests {
  readonly #runs = new Queue();
  #last: Reading | undefined;
  #purges = 0;

  constructor(private readonly store: Store) {
    store.observers.add(([kind]) => void (this.#purges += Number(kind === 'purge')));
  }

  /** With `afresh`, every byte is read. */
  of(epoch: Epoch, afresh = false): Promise<string> {
    return this.#runs.run(async () => {
      const [{ store }, last, purges] = [this, this.#last, this.#purges];
      this.#last = undefined;
      // This comes first, so that whatever happens to the files from here on is noticed the next time.
      const footprint = await Footprint.of(store, last?.footprint);
      const known = afresh ? undefined : await this.#stillKnown(last, epoch);
      const reading = known
        ? { epoch, known, footprint, purges }
        : { epoch, known: new Map<Ino, string>(), footprint: await this.#startOver(), purges };
      const digest = await digestOf(store.view(epoch), reading.known);
      this.#last = reading;
      return digest;
    });
  }

  #startOver(): Promise<Footprint> {
    const { journal, state } = this.store;
    journal.files.closeAll();
    state.chunks.files.closeAll();
    state.chunks.dropCache();
    return Footprint.of(this.store);
  }

  async #stillKnown(last: Reading | undefined, epoch: Epoch): Promise<Map<Ino, string> | undefined> {
    const { store } = this;
    if (last?.purges !== this.#purges || !store.state.checkpoints.at(last.epoch)) return undefined;
    if (!(await last.footprint.isIntact())) return undefined;
    const [view, seen] = [store.view(epoch), new Set<Ino>()];
    for (const ino of await store.changedBetween(last.epoch, epoch)) {
      forgetUpwards(view, ino, last.known, seen);
      await breathe();
    }
    return last.known;
  }
}

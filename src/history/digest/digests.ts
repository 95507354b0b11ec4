import {
  type Epoch,
  type Fingerprint,
  type Ino,
  type Owner,
  type Reader,
  ROOT,
  type Store,
  type View,
} from '../../store/index.js';
import { BACKGROUND, breathe, Queue } from '../../system/tasks.js';
import { ownerOf } from '../owners.js';
import { digestOf } from './tree.js';

interface Reading {
  epoch: Epoch;
  known: Map<Ino, string>;
  fingerprint: Fingerprint;
  purges: number;
}

/** A directory's digest covers all that is below it. */
function forgetUpwards(view: View, ino: Ino, known: Map<Ino, string>, seen: Set<Ino>): void {
  const queue = [ino];
  for (const at of queue) {
    if (seen.size === seen.add(at).size) continue;
    known.delete(at);
    for (const [directory] of view.find(at)?.links ?? []) queue.push(directory);
  }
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
    store.observe(({ type }) => void (this.#purges += Number(type === 'purge')));
  }

  /** With `afresh`, every byte is read. */
  of(epoch: Epoch, afresh = false, requester = BACKGROUND, savedBy?: Owner): Promise<string> {
    return this.store.withReader((reader) => {
      const view = reader.view(epoch);
      // What is known holds for the owners that the store has.
      if (savedBy && String(savedBy) !== String(ownerOf(view.inode(ROOT))))
        return digestOf(view, new Map(), savedBy);
      return this.#runs.run(() => this.#read(reader, view, afresh), requester);
    }, requester);
  }

  async #read(reader: Reader, view: View, afresh: boolean): Promise<string> {
    const [{ epoch }, last, purges] = [view, this.#last, this.#purges];
    this.#last = undefined;
    // This comes first, so that whatever happens to the files from here on is noticed the next time.
    const fingerprint = await this.store.upkeep.fingerprint(last?.fingerprint);
    const known = afresh ? undefined : await this.#stillKnown(reader, last, view);
    const reading = known
      ? { epoch, known, fingerprint, purges }
      : { epoch, known: new Map<Ino, string>(), fingerprint: await this.#startOver(), purges };
    const digest = await digestOf(view, reading.known);
    this.#last = reading;
    return digest;
  }

  #startOver(): Promise<Fingerprint> {
    this.store.upkeep.dropDataCaches();
    return this.store.upkeep.fingerprint();
  }

  async #stillKnown(
    reader: Reader,
    last: Reading | undefined,
    view: View,
  ): Promise<Map<Ino, string> | undefined> {
    if (!last || !(await last.fingerprint.isIntact())) return undefined;
    if (last.purges !== this.#purges || !reader.checkpoints.at(last.epoch)) return undefined;
    const seen = new Set<Ino>();
    for (const ino of await reader.changedBetween(last.epoch, view.epoch)) {
      forgetUpwards(view, ino, last.known, seen);
      await breathe();
    }
    return last.known;
  }
}

import type { Epoch } from '../types.js';

/** The epochs that one reader has pinned. */
export interface PinSet {
  readonly epochs: Set<Epoch>;
  /** By `performance.now`. */
  readonly openedAt: number;
  /** Whether a purge has changed the tree of any of them. */
  purged: boolean;
}

/** What readers have pinned. It is held in memory only, since no reader outlives its server. */
export class Pins {
  /** Rises whenever an epoch gains its first pin or loses its last. */
  revision = 0;
  readonly #sets = new Set<PinSet>();
  readonly #counts = new Map<Epoch, number>();

  has(epoch: Epoch): boolean {
    return this.#counts.has(epoch);
  }

  epochs(): Epoch[] {
    return [...this.#counts.keys()];
  }

  hasReaderSince(time: number): boolean {
    for (const { openedAt } of this.#sets) if (openedAt > time) return true;
    return false;
  }

  open(): PinSet {
    const set = { epochs: new Set<Epoch>(), openedAt: performance.now(), purged: false };
    this.#sets.add(set);
    return set;
  }

  add(set: PinSet, epoch: Epoch): void {
    if (!this.#sets.has(set)) throw new Error('the reader has been closed');
    if (set.epochs.has(epoch)) return;
    set.epochs.add(epoch);
    this.#count(epoch, 1);
  }

  close(set: PinSet): void {
    if (this.#sets.delete(set)) for (const epoch of set.epochs) this.#count(epoch, -1);
  }

  markPurged(epochs: readonly Epoch[]): void {
    for (const set of this.#sets) set.purged ||= epochs.some((epoch) => set.epochs.has(epoch));
  }

  #count(epoch: Epoch, change: 1 | -1): void {
    const [before, after] = [this.#counts.get(epoch) ?? 0, (this.#counts.get(epoch) ?? 0) + change];
    if (after === 0) this.#counts.delete(epoch);
    else this.#counts.set(epoch, after);
    if (before === 0 || after === 0) this.revision++;
  }
}

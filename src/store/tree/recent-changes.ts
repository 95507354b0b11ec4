import type { Epoch } from '../types.js';

/** The change index of this many open or lately sealed epochs is kept, and of as many blocks, each while it is small. */
const [KEPT, SMALL] = [256, 1024];
export const BLOCK_EPOCHS = 64;

export function blockOf(epoch: Epoch): number {
  return Math.floor(epoch / BLOCK_EPOCHS);
}

function begin<Key, Id>(sets: Map<Key, Set<Id>>, key: Key): void {
  sets.set(key, new Set());
  if (sets.size > KEPT) sets.delete(sets.keys().next().value!);
}

function add<Key, Id>(sets: Map<Key, Set<Id>>, key: Key, id: Id): void {
  if ((sets.get(key)?.add(id).size ?? 0) > SMALL) sets.delete(key);
}

/** A part of the change index in memory: by epoch, and by block of epochs with consecutive numbers. */
export class RecentChanges<Id> {
  readonly #epochs = new Map<Epoch, Set<Id>>();
  readonly #blocks = new Map<number, Set<Id>>();

  /** Announces an epoch that has no records yet. */
  opened(epoch: Epoch): void {
    begin(this.#epochs, epoch);
    if (epoch % BLOCK_EPOCHS === 0) begin(this.#blocks, blockOf(epoch));
  }

  add(epoch: Epoch, id: Id): void {
    add(this.#epochs, epoch, id);
    add(this.#blocks, blockOf(epoch), id);
  }

  delete(epoch: Epoch, id: Id): void {
    this.#epochs.get(epoch)?.delete(id);
  }

  inEpoch(epoch: Epoch): ReadonlySet<Id> | undefined {
    return this.#epochs.get(epoch);
  }

  /** All that any of its epochs has changed, on whichever line. */
  inBlock(block: number): ReadonlySet<Id> | undefined {
    return this.#blocks.get(block);
  }
}

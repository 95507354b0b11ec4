import type { Version } from '../index/layout.js';
import { type Epoch, NO_EPOCH } from '../types.js';

const SLOTS = 256;
const CLEAN = -1;

/** What two epochs see of one id. Undefined stands for no version. */
export class Slot<T> {
  id = -1;
  epoch = NO_EPOCH;
  version: Version<T> | undefined = undefined;
  /** If `epoch` has written that version itself, the batch of the index that is to take it. */
  dirtyIn = CLEAN;
  otherEpoch = NO_EPOCH;
  other: Version<T> | undefined = undefined;

  /** After a change, all that was known of the id may be wrong. */
  written(id: number, epoch: Epoch, version: Version<T> | undefined, batch = CLEAN): void {
    this.id = id;
    this.epoch = epoch;
    this.version = version;
    this.dirtyIn = batch;
    this.otherEpoch = NO_EPOCH;
    this.other = undefined;
  }

  read(id: number, epoch: Epoch, version: Version<T> | undefined): void {
    if (id !== this.id) return this.written(id, epoch, version);
    this.otherEpoch = epoch;
    this.other = version;
  }
}

/** One request asks for the same few records many times, and so do the next. Each look-up in the tables would take several hash maps. */
export class LastUsed<T> {
  readonly #slots = Array.from({ length: SLOTS }, () => new Slot<T>());

  /** It may hold another id. */
  slotFor(id: number): Slot<T> {
    return this.#slots[id & (SLOTS - 1)]!;
  }
}

import { hex } from '../encoding.js';
import { damaged } from '../errors.js';
import type { Database } from '../index/database.js';
import {
  firstOf,
  type History,
  newHistory,
  pairKey,
  secondOf,
  type Version,
  type VersionedLayout,
} from '../index/layout.js';
import type { Table } from '../index/table.js';
import { type Epoch, NO_EPOCH, type SessionNumber } from '../types.js';
import type { EpochTree } from './epoch-tree.js';
import { LastUsed } from './last-used.js';
import { BLOCK_EPOCHS, blockOf, RecentChanges } from './recent-changes.js';

const RECENT_LIMIT = 64;
/** Epochs this close are read from the index in one go, with whatever lies between them. */
const NEAR_EPOCHS = 4;

/** Records that have one version for each epoch that changed them. An epoch sees its nearest ancestor's. */
export class Versioned<Id extends number, T> {
  /** Rises with every change. */
  revision = 0;
  readonly #histories: Table<Id, History>;
  readonly #spills: Table<Id, Epoch[]>;
  readonly #versions: Table<string, Version<T>>;
  readonly #lastUsed = new LastUsed<T>();
  readonly #recent = new RecentChanges<Id>();

  constructor(
    database: Database,
    layout: VersionedLayout<Id, T>,
    private readonly epochs: EpochTree,
    private readonly copy: (value: T) => T,
    /** Called when an open epoch first hides an ancestor's version. */
    private readonly onShadow: (epoch: Epoch, id: Id) => void,
  ) {
    this.#histories = database.table(layout.histories);
    this.#spills = database.table(layout.spills);
    this.#versions = database.table(layout.versions);
  }

  get dirtyCount(): number {
    return this.#versions.dirtyCount;
  }

  get(epoch: Epoch, id: Id): T | undefined {
    const slot = this.#lastUsed.slotFor(id);
    if (slot.id === id && slot.epoch === epoch) return slot.version?.value ?? undefined;
    if (slot.id === id && slot.otherEpoch === epoch) return slot.other?.value ?? undefined;
    const source = this.sourceOf(epoch, id);
    const version = source === NO_EPOCH ? undefined : this.version(source, id);
    slot.read(id, epoch, version);
    return version?.value ?? undefined;
  }

  /** The epoch whose version `epoch` sees. */
  sourceOf(epoch: Epoch, id: Id): Epoch {
    const history = epoch === NO_EPOCH ? undefined : this.#histories.get(id);
    if (!history) return NO_EPOCH;
    const source = this.#nearest(epoch, history.recent);
    if (source !== NO_EPOCH || !history.spilled) return source;
    // Limbo sees only itself, so it need not search the epochs before it.
    const alone = epoch >= history.recent[0]! && this.epochs.parentOf(epoch) === NO_EPOCH;
    return alone ? NO_EPOCH : this.#nearest(epoch, this.#spill(id));
  }

  /** The epochs that hold a version of `id`, from `epoch` up to, but without, its ancestor `since`. */
  *sourcesBetween(epoch: Epoch, since: Epoch, id: Id): Generator<Epoch> {
    for (let at = this.sourceOf(epoch, id); at > since; at = this.sourceOf(this.epochs.parentOf(at), id))
      yield at;
  }

  /** The version that `epoch` itself wrote. */
  version(epoch: Epoch, id: Id): Version<T> {
    const version = this.#versions.get(this.#keyOf(epoch, id));
    if (!version) throw damaged(`the index lacks record ${id} of epoch ${epoch}`);
    return version;
  }

  /** Every epoch that holds a version of `id`, ascending. */
  epochsOf(id: Id): Epoch[] {
    const history = this.#histories.get(id);
    if (!history) return [];
    return history.spilled ? [...this.#spill(id), ...history.recent] : [...history.recent];
  }

  /** The value, to be changed in place. The open `epoch` gets a copy of its own the first time. */
  edit(epoch: Epoch, id: Id, writer?: SessionNumber): T {
    const slot = this.#lastUsed.slotFor(id);
    const isDirty = slot.id === id && slot.epoch === epoch && slot.dirtyIn === this.#versions.batch;
    if (isDirty && slot.version!.value) {
      this.#note(slot.version!, writer);
      return slot.version!.value;
    }
    const source = this.sourceOf(epoch, id);
    const seen = source === NO_EPOCH ? undefined : this.version(source, id);
    if (!seen?.value) throw damaged(`record ${id} does not exist in epoch ${epoch}`);
    const value = source === epoch ? seen.value : this.copy(seen.value);
    if (source !== epoch) this.#addToHistory(epoch, id, source);
    this.#write(epoch, id, source === epoch ? seen : { value, writers: [] }, writer);
    return value;
  }

  /** Stores the first version of an id that has never been used. */
  create(epoch: Epoch, id: Id, value: T, writer?: SessionNumber): void {
    this.#histories.put(id, newHistory([epoch], false));
    this.#recent.add(epoch, id);
    this.#write(epoch, id, { value, writers: [] }, writer);
  }

  /** Makes `epoch` see a copy of `value`, or nothing. */
  set(epoch: Epoch, id: Id, value: T | null, writer?: SessionNumber): void {
    const source = this.sourceOf(epoch, id);
    const own = source === epoch;
    if (value === null && this.get(this.epochs.parentOf(epoch), id) === undefined) {
      if (own) this.erase([epoch], id);
      return;
    }
    const writers = own ? this.version(epoch, id).writers : [];
    if (!own) this.#addToHistory(epoch, id, source);
    this.#write(epoch, id, { value: value && this.copy(value), writers }, writer);
  }

  addWriters(epoch: Epoch, id: Id, writers: readonly SessionNumber[]): void {
    for (const writer of writers) this.#write(epoch, id, this.version(epoch, id), writer);
  }

  /** Removes the versions that these epochs wrote, as if they had never done so. */
  erase(epochs: readonly Epoch[], id: Id): void {
    const gone = new Set(epochs);
    this.revision++;
    this.#lastUsed.slotFor(id).written(id, NO_EPOCH, undefined);
    for (const epoch of gone) {
      this.#versions.delete(pairKey(epoch, id));
      this.#recent.delete(epoch, id);
    }
    this.#storeHistory(
      id,
      this.epochsOf(id).filter((epoch) => !gone.has(epoch)),
    );
  }

  /** Announces an epoch that has no records yet. */
  opened(epoch: Epoch): void {
    this.#recent.opened(epoch);
  }

  /** The ids that `epoch` holds a version of, in batches. */
  async *changedIn(epoch: Epoch): AsyncGenerator<Id[]> {
    const recent = this.#recent.inEpoch(epoch);
    if (recent) yield [...recent];
    else for await (const keys of this.#versions.keys(hex(epoch))) yield keys.map(secondOf<Id>);
  }

  /** The ids that any of these epochs holds a version of, in batches. Where they are many, it may give a few more. */
  async *changedInAny(epochs: readonly Epoch[]): AsyncGenerator<Iterable<Id>> {
    const [known, unknown] = [new Set<ReadonlySet<Id>>(), [] as Epoch[]];
    let knownBlock = -1;
    for (const epoch of epochs) {
      if (blockOf(epoch) === knownBlock) continue;
      const block = epochs.length > BLOCK_EPOCHS ? this.#recent.inBlock(blockOf(epoch)) : undefined;
      if (block) knownBlock = blockOf(epoch);
      const recent = block ?? this.#recent.inEpoch(epoch);
      if (recent) known.add(recent);
      else unknown.push(epoch);
    }
    yield* known;
    const wanted = new Set(unknown.sort((a, b) => a - b));
    for (let first = 0, last = 0; first < unknown.length; first = ++last) {
      while (unknown[last + 1]! - unknown[last]! <= NEAR_EPOCHS) last++;
      for await (const keys of this.#versions.keys(hex(unknown[first]!), hex(unknown[last]!)))
        yield keys.filter((key) => wanted.has(firstOf(key))).map(secondOf<Id>);
    }
  }

  /** Every id that has a version, in batches. */
  ids(): AsyncIterable<Id[]> {
    return this.#histories.keys();
  }

  #keyOf(epoch: Epoch, id: Id): string {
    const history = this.#histories.peek(id);
    if (!history) return pairKey(epoch, id);
    if (history.lastEpoch !== epoch) history.lastKey = pairKey((history.lastEpoch = epoch), id);
    return history.lastKey;
  }

  #nearest(epoch: Epoch, candidates: readonly Epoch[]): Epoch {
    let end = candidates.length;
    // Later epochs cannot be ancestors, and an old checkpoint has many of them to get past.
    for (let stride = end >> 1; stride > 0; stride >>= 1)
      while (end > stride && candidates[end - stride]! > epoch) end -= stride;
    for (let i = end - 1; i >= 0; i--) {
      if (this.epochs.sees(epoch, candidates[i]!)) return candidates[i]!;
    }
    return NO_EPOCH;
  }

  #spill(id: Id): Epoch[] {
    const spill = this.#spills.get(id);
    if (!spill) throw damaged(`the index lacks the earlier history of record ${id}`);
    return spill;
  }

  #write(epoch: Epoch, id: Id, version: Version<T>, writer: SessionNumber | undefined): void {
    this.#note(version, writer);
    this.#versions.put(this.#keyOf(epoch, id), version);
    this.#lastUsed.slotFor(id).written(id, epoch, version, this.#versions.batch);
  }

  #note(version: Version<T>, writer: SessionNumber | undefined): void {
    this.revision++;
    if (writer !== undefined && !version.writers.includes(writer)) version.writers.push(writer);
  }

  #addToHistory(epoch: Epoch, id: Id, hidden: Epoch): void {
    if (hidden !== NO_EPOCH) this.onShadow(epoch, id);
    this.#recent.add(epoch, id);
    const history = this.#histories.get(id) ?? newHistory([], false);
    const { recent } = history;
    if (recent.length >= RECENT_LIMIT || (history.spilled && epoch < recent[0]!)) {
      this.#storeHistory(
        id,
        [...this.epochsOf(id), epoch].sort((a, b) => a - b),
      );
      return;
    }
    recent.splice(recent.findLastIndex((other) => other < epoch) + 1, 0, epoch);
    this.#histories.put(id, history);
  }

  #storeHistory(id: Id, epochs: Epoch[]): void {
    const spilled = epochs.length > RECENT_LIMIT;
    if (spilled) this.#spills.put(id, epochs.splice(0, epochs.length - RECENT_LIMIT / 2));
    else if (this.#histories.get(id)?.spilled) this.#spills.delete(id);
    if (epochs.length > 0) this.#histories.put(id, newHistory(epochs, spilled));
    else this.#histories.delete(id);
  }
}

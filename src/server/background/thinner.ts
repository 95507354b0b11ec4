import { byRank, type Offer, type Rank } from '../../api/cleanup-rule.js';
import { isNearlyFull, marginOf, trifleOf, worthwhile } from '../../history/budget.js';
import { deleteCheckpoints } from '../../history/checkpoint.js';
import { type Lot, MOMENTS_STAGE, thinningOrder } from '../../history/retention.js';
import { noteFullDisk, noteThinned } from '../../home/space-notes.js';
import type { Checkpoint, StoreEvent } from '../../store/index.js';
import { Queue } from '../../system/tasks.js';
import type { ServedWorkspace } from '../workspace.js';
import { adviceFor } from './advice.js';
import type { CollectionScheduler } from './collection.js';

/** A workspace's part in the disk budget. */
export interface Thinnable {
  /** With `collect`, what packing or collection can save has been saved first, so no history goes in its place. */
  offer(collect: boolean): Promise<Offer[]>;
  /** Resolves when the space is free. */
  thin(last: Rank): Promise<void>;
}

/** Thins this server's own workspace, for whichever server has found the disk to be over its budget. */
export class Thinner implements Thinnable {
  /** Between a deletion and its collection the space is neither offered nor free, and another server would thin for it again. */
  readonly #requests = new Queue();
  /** These two are remembered until the history changes. */
  #offers: Promise<Offer[]> | undefined;
  #advice: Promise<string | undefined> | undefined;
  /** What remotes had yet to get when the offers were measured. A push since must not widen what an offer stands for. */
  #awaited = new Set<Checkpoint>();
  #atCollection = { discarded: 0, claimed: 0 };
  /** Whether history may have been deleted since then. */
  #hasLetGo = true;
  /** Whether the last collection worked. Without that, deleting would free nothing. */
  #isCollectable = false;

  constructor(
    private readonly workspace: ServedWorkspace,
    private readonly collection: CollectionScheduler,
    private readonly isAllowed: () => boolean,
  ) {
    workspace.store.observe((event) => this.#observe(event));
  }

  /** Whether enough has been deleted or written for another collection to be worth its cost. */
  get mayHaveGarbage(): boolean {
    const { space, upkeep } = this.workspace.store;
    const { discarded, claimed } = this.#atCollection;
    if (upkeep.discardedBytes - discarded >= trifleOf(space)) return true;
    // Where another program has taken the headroom too, a collection spends the reserve, which `rm` may need.
    return !space.isExhausted && (this.#hasLetGo || space.claimed - claimed >= marginOf(space) / 2);
  }

  offer(collect: boolean): Promise<Offer[]> {
    return this.#requests.run(() => this.#offer(collect));
  }

  thin(last: Rank): Promise<void> {
    return this.#requests.run(() => this.#thin(last));
  }

  async #offer(collect: boolean): Promise<Offer[]> {
    if (this.workspace.remotes.awaited().size !== this.#awaited.size) this.#offers = undefined;
    const measured = async (): Promise<Offer[]> =>
      this.isAllowed() ? (this.#offers ??= this.#measure()) : [];
    if (collect && (this.mayHaveGarbage || (!this.#isCollectable && (await measured()).length > 0)))
      await this.#collect();
    const offers = await measured();
    if (collect && offers.length === 0) await this.#advise();
    return offers;
  }

  async #thin(last: Rank): Promise<void> {
    const { queue, isServing } = this.workspace;
    if (last.stage === MOMENTS_STAGE) this.collection.moments.deleteThrough(last.time);
    else this.collection.moments.deleteAll();
    const remove = (): Promise<void> => this.#delete(this.isAllowed() ? this.#lotsThrough(last) : []);
    // With no mount nothing can be undoing, and the queue may be held by an import that is waiting for this.
    await (isServing ? queue.run(remove) : remove());
    await this.#collect();
  }

  #lotsThrough(last: Rank): Lot[] {
    const { store, remotes } = this.workspace;
    const awaited = new Set([...this.#awaited, ...remotes.awaited()]);
    return thinningOrder(store, awaited).filter((lot) => byRank(lot, last) <= 0);
  }

  async #delete(lots: Lot[]): Promise<void> {
    const { store, folder } = this.workspace;
    const checkpoints = lots.flatMap((lot) => lot.checkpoints);
    if (checkpoints.length === 0) return;
    await deleteCheckpoints(store, checkpoints);
    noteThinned(folder, checkpoints);
    store.log.info({ checkpoints: checkpoints.map(({ name }) => name) }, 'thinned to fit the disk');
  }

  async #collect(): Promise<void> {
    const { space, upkeep } = this.workspace.store;
    this.#atCollection = { discarded: upkeep.discardedBytes, claimed: space.claimed };
    this.#isCollectable = this.#hasLetGo = false;
    await this.collection.collect();
    this.#isCollectable = true;
    this.#offers = this.#advice = undefined;
  }

  async #measure(): Promise<Offer[]> {
    const { store, remotes } = this.workspace;
    this.#awaited = remotes.awaited();
    const lots = thinningOrder(store, this.#awaited);
    const savings = await store.upkeep.measureSavings(
      lots.map((lot) => lot.checkpoints.map(({ epoch }) => epoch)),
    );
    const offers = lots.map(({ stage, time }, at) => ({ stage, time, bytes: savings[at]! }));
    return worthwhile([...(await this.collection.moments.offers()), ...offers], store.space);
  }

  async #advise(): Promise<void> {
    const {
      folder,
      store: { space },
    } = this.workspace;
    const text = isNearlyFull(space) ? await (this.#advice ??= adviceFor(this.workspace)) : undefined;
    const whileBelow = marginOf(space) + space.free - space.available;
    noteFullDisk(folder, text === undefined ? undefined : { text, whileBelow });
  }

  #observe({ type }: StoreEvent): void {
    if (type === 'edit' || type === 'moment') return;
    this.#offers = this.#advice = undefined;
    if (type === 'delete' || type === 'close' || type === 'abandoned') this.#hasLetGo = true;
    if (type === 'delete') noteFullDisk(this.workspace.folder);
  }
}

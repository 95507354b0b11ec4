/** Holds the automatic history of all workspaces on this disk within its budget. Any server with a mount may do that. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Offer } from '../../api/cleanup-rule.js';
import {
  bytesOf,
  excessOf,
  isNearlyFull,
  lastOffersTaken,
  marginOf,
  trifleOf,
} from '../../history/budget.js';
import type { StoreEvent } from '../../store/index.js';
import { Cancelled, inChunks, SharedTask } from '../../system/tasks.js';
import type { ServedWorkspace } from '../workspace.js';
import { Brake } from './brake.js';
import { Neighbours } from './neighbours.js';
import type { Thinnable, Thinner } from './thinner.js';

/** Reviews in the background are at least this far apart, and further if they take long. */
const [SOONEST_MS, LATEST_MS, REST_PER_WORK] = [1000, 60_000, 10];
/** With nothing new here, a nearly full disk is looked into this often, for what other workspaces may have to give. */
const RETRY_MS = 5000;
/** How long another workspace's server is waited for, and how long if a writer is about to be refused. */
const [PATIENCE_MS, PRESSED_PATIENCE_MS, POLL_MS] = [30_000, 8000, 20];
/** After thinning has not given a full disk any room, this long passes before more history is spent on it. */
const FUTILE_MS = 10 * 60_000;
const [MAX_ROUNDS, AT_ONCE] = [8, 4];

export class Budget {
  readonly #neighbours: Neighbours;
  readonly #task = new SharedTask(() => this.#review());
  /** Neighbours that were not waited for, until they have answered. */
  readonly #late = new Set<Thinnable>();
  /** Those that have failed in this review. The others make up for them. */
  readonly #broken = new Set<Thinnable>();
  #running: Promise<void> | undefined;
  #isPlanned = false;
  #restMs = SOONEST_MS;
  #retryAt = -Infinity;
  #futileUntil = -Infinity;
  /** What a waiting writer needs at once: for the next review, and in this one. */
  #nextWanted = 0;
  #wanted = 0;

  constructor(
    private readonly workspace: ServedWorkspace,
    private readonly own: Thinner,
  ) {
    const { store } = workspace;
    this.#neighbours = new Neighbours(workspace);
    store.space.relief = new Brake(store.space, (wanted) => this.#relieve(wanted));
    store.observe((event) => this.#observe(event));
  }

  reviewSoon(): void {
    if (this.#isPlanned) return;
    this.#isPlanned = true;
    setTimeout(() => {
      this.#isPlanned = false;
      if (this.workspace.isServing) void this.#run();
    }, this.#restMs).unref();
  }

  #observe({ type }: StoreEvent): void {
    if (!['checkpoint', 'delete', 'pin', 'close', 'abandoned'].includes(type)) return;
    this.#retryAt = -Infinity;
    this.reviewSoon();
  }

  /** The work that may give a nearly full disk room, if there is any. */
  #relieve(wanted: number): Promise<void> | undefined {
    this.#nextWanted = Math.max(this.#nextWanted, wanted);
    if (wanted > 0) return this.#run();
    const hasNews = performance.now() > this.#retryAt || this.own.mayHaveGarbage;
    return this.#running ?? (hasNews ? this.#run() : undefined);
  }

  #run(): Promise<void> {
    const running: Promise<void> = this.#task.run().then(() => {
      if (this.#running === running) this.#running = undefined;
    });
    return (this.#running = running);
  }

  async #review(): Promise<void> {
    const started = performance.now();
    [this.#wanted, this.#nextWanted, this.#retryAt] = [this.#nextWanted, 0, Infinity];
    this.#broken.clear();
    let wasNearlyFull = true;
    try {
      wasNearlyFull = isNearlyFull(this.workspace.store.space);
      for (let round = 0; round < MAX_ROUNDS && (await this.#round()); round++);
    } catch (err) {
      this.#failed(err);
    }
    const now = performance.now();
    this.#retryAt = Math.min(this.#retryAt, wasNearlyFull ? now + RETRY_MS : now);
    this.#restMs = Math.min(Math.max((now - started) * REST_PER_WORK, SOONEST_MS), LATEST_MS);
  }

  /** Says whether it thinned. Each look costs more than the one before, and is taken only if that found an excess. */
  async #round(): Promise<boolean> {
    const {
      folder,
      store: { space },
    } = this.workspace;
    const neighbours = this.#neighbours.find();
    const stores = neighbours.reduce((sum, { size }) => sum + size, folder.size());
    if (excessOf(space, stores, this.#wanted) === 0) return false;
    const members = [this.own, ...neighbours];
    const excessIn = (offers: Map<Thinnable, Offer[]>): number =>
      excessOf(space, bytesOf([...offers.values()].flat()), this.#wanted);
    if (!isNearlyFull(space) && excessIn(await this.#offers(members, false)) === 0) return false;
    const offers = await this.#offers(members, true);
    return this.#thin(offers, excessIn(offers));
  }

  /** A full disk first gets only a little. Another program may be taking all that is freed, or a snapshot holding it. */
  async #thin(offers: Map<Thinnable, Offer[]>, excess: number): Promise<boolean> {
    const { space } = this.workspace.store;
    const isFull = (): boolean => space.available < trifleOf(space);
    if (!isFull()) this.#futileUntil = -Infinity;
    const taken = lastOffersTaken(offers, isFull() ? Math.min(excess, marginOf(space)) : excess);
    if (taken.size === 0 || performance.now() < this.#futileUntil) return false;
    const before = space.free + space.reserved;
    const thinned = await Promise.all(
      [...taken].map(([member, last]) => this.#ask(member, () => member.thin(last).then(() => true))),
    );
    if (thinned.every(Boolean) && isFull() && space.free + space.reserved - before < trifleOf(space) / 2)
      this.#futileUntil = performance.now() + FUTILE_MS;
    return true;
  }

  async #offers(members: Thinnable[], collect: boolean): Promise<Map<Thinnable, Offer[]>> {
    const offers = new Map<Thinnable, Offer[]>();
    // A few at a time, since each may start a server.
    for (const some of inChunks(members, AT_ONCE)) {
      const ask = async (member: Thinnable): Promise<unknown> =>
        offers.set(member, (await this.#ask(member, () => member.offer(collect))) ?? []);
      await Promise.all(some.map(ask));
    }
    return offers;
  }

  /** Undefined from a workspace that is broken or slow, which must not hold up the others. */
  async #ask<T>(member: Thinnable, request: () => Promise<T>): Promise<T | undefined> {
    if (this.#late.has(member) || this.#broken.has(member)) return undefined;
    const answer = request().catch((err: unknown) => {
      this.#broken.add(member);
      return this.#failed(err);
    });
    if (member === this.own) return answer;
    this.#late.add(member);
    const answered = answer.finally(() => this.#late.delete(member));
    const started = performance.now();
    while (this.#late.has(member) && performance.now() - started < this.#patience())
      await Promise.race([answered, sleep(POLL_MS)]);
    return this.#late.has(member) ? undefined : answer;
  }

  /** Giving up on a neighbour that is only slow costs newer history in the place of its own. */
  #patience(): number {
    const { space } = this.workspace.store;
    return space.available < Math.max(marginOf(space) / 4, this.#wanted) ? PRESSED_PATIENCE_MS : PATIENCE_MS;
  }

  #failed(err: unknown): undefined {
    if (!(err instanceof Cancelled))
      this.workspace.store.log.warn({ err }, 'a workspace could not be held to the disk budget');
    return undefined;
  }
}

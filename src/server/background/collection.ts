import type { GcResult } from '../../api/results/index.js';
import { type Collected, type Effort, QUIET_MS, type StoreEvent } from '../../store/index.js';
import { requireAddon } from '../../system/addon.js';
import { codeOf, isOutOfSpace } from '../../system/errors.js';
import { Cancelled, type Requester } from '../../system/tasks.js';
import type { ServedWorkspace } from '../workspace.js';
import { MomentKeeper } from './moments.js';

/** When this much has been overwritten or deleted, a pass starts at once. */
const URGENT_BYTES = 96 << 20;
/** While the mounts stay busy, passes are this far apart. */
const BUSY_PERIOD_MS = 60_000;
const AFTER_DELETION_MS = 1000;
/** By this long after a pass, V8 has shrunk its heap, and malloc holds what that freed. */
const TRIM_AFTER_MS = 5000;

/** Decides when the collector runs by itself. With nothing to do, it has no timer. */
export class CollectionScheduler {
  /** Called after each pass in the background. */
  onPass: () => void = () => {};
  readonly moments: MomentKeeper;
  readonly #trimming = setTimeout(() => requireAddon().trimMemory(), TRIM_AFTER_MS).unref();
  #timer: NodeJS.Timeout | undefined;
  #running = false;
  #lastPass = performance.now();
  #discarded = 0;
  #deleted = false;
  #changed = true;

  constructor(private readonly workspace: ServedWorkspace) {
    this.moments = new MomentKeeper(workspace);
    workspace.store.observe((event) => this.#observe(event));
    this.#wakeIn(QUIET_MS);
  }

  /** Packs and collects to the end. */
  collect(effort: Effort = 'complete', requester?: Requester): Promise<GcResult> {
    return this.measured(async () => {
      await this.releaseClosedFiles();
      await this.#review(true);
      await this.clearTheWay();
      return this.workspace.store.upkeep.collect(effort, requester);
    });
  }

  /** Ends an update of the originals that keeps something from being freed. False if another reader still does. */
  async clearTheWay(): Promise<boolean> {
    const { store, follower } = this.workspace;
    await follower.giveWay();
    return !store.upkeep.isWaitingForReaders;
  }

  async measured(collect: () => Promise<Collected>): Promise<GcResult> {
    const { folder, store } = this.workspace;
    const size = (): number => folder.size() - store.space.reserved;
    const beforeBytes = size();
    const collected = await collect();
    const afterBytes = size();
    return { beforeBytes, afterBytes, freedBytes: Math.max(beforeBytes - afterBytes, 0), ...collected };
  }

  /** Asks the kernel which unlinked files are still open. Of a branch that is not mounted, none is. */
  async releaseClosedFiles(): Promise<void> {
    for (const { live } of this.workspace.mounts) {
      await live.reviewLimbo();
      await live.releaseForgotten();
    }
  }

  #observe({ type }: StoreEvent): void {
    this.#changed = true;
    if (type === 'delete' || type === 'close' || type === 'exclusions') this.#deleted = true;
    if (this.#running) return;
    if (this.#isUrgent()) this.#wakeIn(0);
    else if (type === 'delete' || !this.#timer) this.#wakeIn(this.#deleted ? AFTER_DELETION_MS : QUIET_MS);
  }

  /** What damage keeps from being looked at stays, and the collection says what is wrong. */
  async #review(isThorough: boolean): Promise<void> {
    await this.moments.review(isThorough).catch((error: unknown) => {
      if (codeOf(error) !== 'STORE_DAMAGED' && !isOutOfSpace(error)) throw error;
    });
  }

  #isUrgent(): boolean {
    return this.workspace.store.upkeep.discardedBytes - this.#discarded > URGENT_BYTES;
  }

  #wakeIn(delay: number): void {
    if (delay === 0) this.#running = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#wake(), delay).unref();
  }

  async #wake(): Promise<void> {
    const { store, isServing } = this.workspace;
    const quietIn = (): number => store.busyAt + QUIET_MS - performance.now();
    this.#timer = undefined;
    const isDue =
      this.#deleted ||
      this.#isUrgent() ||
      quietIn() <= 0 ||
      performance.now() - this.#lastPass > BUSY_PERIOD_MS;
    if (!isDue) return this.#wakeIn(quietIn() + 1);
    [this.#changed, this.#deleted, this.#discarded] = [false, false, store.upkeep.discardedBytes];
    // A server that runs for one command only leaves this to the next mount, or to `gc`.
    this.#running = isServing;
    if (isServing) await this.#pass();
    if (this.#isUrgent()) this.#wakeIn(0);
    else if (this.#changed || quietIn() > 0) this.#wakeIn(this.#deleted ? AFTER_DELETION_MS : QUIET_MS);
    else if (store.upkeep.hasLeftovers) this.#wakeIn(QUIET_MS);
    if (quietIn() <= 0) this.#trimming.refresh();
  }

  async #pass(): Promise<void> {
    const { store } = this.workspace;
    try {
      await this.#review(false);
      const { warnings } = await store.upkeep.collect('background');
      if (warnings.length > 0)
        store.log.warn({ warnings: warnings.slice(0, 10) }, 'not everything could be collected');
      this.onPass();
    } catch (err) {
      if (!(err instanceof Cancelled)) store.log.error({ err }, 'collection failed');
    }
    [this.#running, this.#lastPass] = [false, performance.now()];
  }
}

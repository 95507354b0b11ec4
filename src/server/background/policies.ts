/** What a server does unasked, as its settings say: cleanup, the disk budget, the size limit and scheduled checkpoints. */
import type { Config } from '../../api/results/index.js';
import { deleteCheckpoints, SCHEDULED, takeCheckpoint } from '../../history/checkpoint.js';
import { hasUnsavedWork } from '../../history/refs.js';
import { anchorsOf, expired, type Lot, thinningOrder } from '../../history/retention.js';
import { cleansUnasked, effectiveOf, ruleOf, SettingsFile, sizeLimitOf } from '../../home/settings.js';
import { fullDiskNotice, noteThinned } from '../../home/space-notes.js';
import type { BranchId, Checkpoint } from '../../store/index.js';
import { toEpochfsError } from '../../system/errors.js';
import { SharedTask } from '../../system/tasks.js';
import type { ServedWorkspace } from '../workspace.js';
import { Budget } from './budget.js';
import type { CollectionScheduler } from './collection.js';
import { Thinner } from './thinner.js';
import { Alarm, Scheduler } from './timers.js';

/** A server may not live for a whole interval, so its first cleanup, or the first by a new rule, comes sooner. */
const FIRST_CLEANUP_SECONDS = 300;
/** At the size limit, the checkpoints that may go do so in this many batches at most. */
const BATCHES = 16;

type Effective = Config['effective'];

export class Policies {
  readonly thinner: Thinner;
  readonly #budget: Budget;
  readonly #scheduler = new Scheduler(() => this.#inBackground(this.#takeScheduled()));
  readonly #cleanup = new Alarm(() => this.#inBackground(this.#cleanUp()));
  readonly #limit = new SharedTask(() => this.#holdLimit());
  /** Undefined while the settings cannot be read. */
  #settings: Effective | undefined;
  #settingsProblem: string | undefined;
  /** The rule and the interval that the cleanup alarm was set for. */
  #plan = '';
  #overLimit = false;

  constructor(
    private readonly workspace: ServedWorkspace,
    private readonly collection: CollectionScheduler,
  ) {
    this.thinner = new Thinner(workspace, collection, () => {
      const settings = this.#settingsToDeleteBy();
      return settings !== undefined && cleansUnasked(settings);
    });
    this.#budget = new Budget(workspace, this.thinner);
    collection.onPass = () => this.review();
    this.refresh();
  }

  /** Something that the user should hear of in `status` and after `checkpoint`. */
  get warning(): string | undefined {
    if (!this.#overLimit || !this.#isOver())
      return this.#settingsProblem ?? fullDiskNotice(this.workspace.folder);
    return `the store is over its size limit of ${this.#settings!.maxSize}, and no more checkpoints may go unasked; \`epochfs du\` shows what holds the space`;
  }

  /** Reads the files again, and sets the timers by them. Throws if one is bad. */
  read(): Effective {
    const { folder, registry } = this.workspace;
    const local = new SettingsFile(folder.path, 'workspace').read();
    this.#scheduler.follow(local.schedules);
    return effectiveOf(new SettingsFile(registry.home, 'global').read().settings, local.settings);
  }

  /** Like `read`, but a bad file becomes the warning. */
  refresh(): void {
    try {
      [this.#settings, this.#settingsProblem] = [this.read(), undefined];
      this.#planCleanup(this.#settings);
    } catch (error) {
      const { message, hint } = toEpochfsError(error);
      const problem = `cleanup deletes nothing until the settings are mended: ${message}; ${hint}`;
      if (problem !== this.#settingsProblem) this.workspace.store.log.warn({}, problem);
      [this.#settings, this.#settingsProblem, this.#plan] = [undefined, problem, ''];
    }
    this.collection.moments.follow(this.#settings?.moments);
  }

  /** For when the settings or the store may have changed. */
  review(): void {
    this.refresh();
    this.#scheduler.alarm.check();
    this.#cleanup.check();
    this.#budget.reviewSoon();
    this.#inBackground(this.#limit.run());
  }

  #planCleanup(settings: Effective): void {
    const [rule, interval] = [ruleOf(settings), settings.autoCleanupIntervalSecs];
    const plan = JSON.stringify([rule, interval]);
    if (plan === this.#plan) return;
    this.#plan = plan;
    const wait = rule && interval > 0 ? Math.min(interval, FIRST_CLEANUP_SECONDS) : Infinity;
    this.#cleanup.set(Date.now() + wait * 1000);
  }

  async #cleanUp(): Promise<void> {
    const { store, remotes } = this.workspace;
    this.#cleanup.set(Date.now() + (this.#settings?.autoCleanupIntervalSecs || Infinity) * 1000);
    await this.#delete('expired', (settings) => {
      const [rule, all] = [ruleOf(settings), store.checkpoints.all()];
      if (!rule || settings.autoCleanupIntervalSecs === 0) return [];
      const anchors = anchorsOf(store, remotes.awaited());
      const on = (id: BranchId): Checkpoint[] => all.filter(({ branch }) => branch === id);
      return store.branches.all().flatMap(({ id }) => expired(on(id), rule, anchors, Date.now()));
    });
  }

  async #holdLimit(): Promise<void> {
    const { store, remotes } = this.workspace;
    if (!this.workspace.isServing || !this.#isOver()) return void (this.#overLimit = false);
    // A limit that was asked for takes the last turns too, once nothing else is left.
    const candidates = (): Lot[] => {
      const lots = thinningOrder(store, remotes.awaited());
      return lots.length > 0 ? lots : thinningOrder(store, remotes.awaited(), 0);
    };
    const batch = Math.ceil(candidates().length / BATCHES);
    // A full collection after every background pass would cost much and free little.
    if (this.#overLimit && batch === 0 && store.moments.count <= this.workspace.mounts.length) return;
    if (!(await this.#collectAll())) return;
    if (this.#isOver()) this.collection.moments.deleteAll();
    const nextBatch = (): Checkpoint[] =>
      this.#isOver()
        ? candidates()
            .slice(0, batch || 1)
            .flatMap(({ checkpoints }) => checkpoints)
        : [];
    while (this.#isOver()) {
      if (!(await this.#collectAll())) return;
      const deleted = await this.#delete('deleted at the size limit', nextBatch);
      if (deleted.length === 0) break;
      noteThinned(this.workspace.folder, deleted);
    }
    const wasOver = this.#overLimit;
    this.#overLimit = this.#isOver();
    if (this.#overLimit && !wasOver) store.log.warn({}, this.warning!);
  }

  /**
   * False if a reader kept something back. Deleting more checkpoints to make up for that would be needless,
   * and there is another pass when the reader has ended.
   */
  async #collectAll(): Promise<boolean> {
    if (!(await this.collection.clearTheWay())) return false;
    await this.collection.collect();
    return !this.workspace.store.upkeep.isWaitingForReaders;
  }

  /** As the files are now. There are none while those cannot be read, or while an outline needs its checkpoint. */
  #settingsToDeleteBy(): Effective | undefined {
    this.refresh();
    return this.workspace.remotes.outline ? undefined : this.#settings;
  }

  /** Chooses in the queue, by the files as they are then. Returns what went. */
  #delete(why: string, choose: (settings: Effective) => Checkpoint[]): Promise<Checkpoint[]> {
    const { store, queue } = this.workspace;
    return queue.run(async () => {
      const settings = this.#settingsToDeleteBy();
      const chosen = settings && this.workspace.isServing ? choose(settings) : [];
      if (chosen.length === 0) return chosen;
      await deleteCheckpoints(store, chosen);
      store.log.info({ checkpoints: chosen.map(({ name }) => name) }, why);
      return chosen;
    });
  }

  #takeScheduled(): Promise<void> {
    return this.workspace.queue.run(async () => {
      for (const { live } of this.workspace.mounts.filter(({ isMounted }) => isMounted)) {
        await live.caches.flushMappedPages();
        if (hasUnsavedWork(live.store, live.branch))
          await takeCheckpoint(live, { prefix: SCHEDULED, kind: 'automatic' });
      }
    });
  }

  #isOver(): boolean {
    const { folder, store } = this.workspace;
    const limit = this.#settings ? sizeLimitOf(this.#settings) : Infinity;
    return limit < Infinity && folder.size() - store.space.reserved > limit;
  }

  #inBackground(work: Promise<void>): void {
    work.catch((err: unknown) => this.workspace.store.log.error({ err }, 'a background policy failed'));
  }
}

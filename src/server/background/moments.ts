/** Holds the moments to their age, their number and their budget, and the excluded paths to having no history. */
import type { Offer } from '../../api/cleanup-rule.js';
import { isNearlyFull } from '../../history/budget.js';
import { Classifier } from '../../history/classes.js';
import { shedExcluded } from '../../history/exclusions/shedding.js';
import { MAX_VERSION_BYTES } from '../../history/moments/recorder.js';
import {
  bytesIn,
  defaultBudget,
  type Held,
  MAX_MOMENTS,
  mayHold,
  oldestHolding,
  outdated,
} from '../../history/moments/thinning.js';
import { MOMENTS_STAGE } from '../../history/retention.js';
import type { Epoch, Moment, OldVersion } from '../../store/index.js';
import { parseSizeLimit } from '../../system/quantities.js';
import { Queue } from '../../system/tasks.js';
import type { ServedWorkspace } from '../workspace.js';

/** Writers go on while moments are being thinned. So that starts at this part of the budget, and goes down to that. */
const [HIGH, LOW] = [0.75, 0.5];
const OFFERS = 8;

export class MomentKeeper {
  readonly #queue = new Queue();
  /** Undefined while the settings cannot be read. */
  #setting: number | string | undefined;
  /** What they held when they were last measured, and how much had been discarded by then. */
  #measured: { bytes: number; discarded: number } | undefined;
  /** The oldest epoch that was open when old versions of excluded paths were last looked for. */
  #shedFrom: Epoch | undefined;

  constructor(private readonly workspace: ServedWorkspace) {
    workspace.store.observe(({ type }) => {
      if (type === 'delete' || type === 'close') this.#measured = undefined;
      if (type === 'exclusions') this.#shedFrom = undefined;
    });
  }

  get budget(): number {
    if (this.#setting === 'off') return 0;
    return (
      parseSizeLimit(String(this.#setting)) ??
      defaultBudget(this.workspace.store.space, this.#measured?.bytes ?? 0)
    );
  }

  follow(setting: number | string | undefined): void {
    const { workspace } = this;
    const wasOn = workspace.keepsMoments;
    [this.#setting, workspace.keepsMoments] = [setting, setting !== 'off'];
    if (!wasOn)
      for (const { driver, moments } of workspace.mounts) if (driver && setting !== 'off') moments.start();
  }

  /** Before each collection. */
  review(isThorough: boolean): Promise<void> {
    return this.#queue.run(async () => {
      const { store, mounts } = this.workspace;
      if (store.upkeep.mayBeBehind) return;
      const from = Math.min(...mounts.map(({ live }) => live.branch.head)) as Epoch;
      await shedExcluded(store, isThorough ? undefined : this.#shedFrom);
      this.#shedFrom = from;
      if (this.#setting === 'off' || isNearlyFull(store.space)) return this.deleteAll();
      const { time } = store.moments.now();
      store.moments.delete(
        store.branches.all().flatMap((branch) => outdated(store.moments.on(branch), time)),
      );
      if (store.moments.count > MAX_MOMENTS)
        store.moments.delete(store.moments.all().slice(0, -0.9 * MAX_MOMENTS));
      if (this.#setting !== undefined && this.#mayBeOver()) await this.#holdBudget();
    });
  }

  /** The present of each mount stays one, which costs nothing. */
  deleteAll(): void {
    const { store, mounts, keepsMoments } = this.workspace;
    for (const { moments } of mounts) moments.seal();
    const present = mounts.map(
      ({ live, driver }) => keepsMoments && driver && store.moments.on(live.branch).at(-1),
    );
    store.moments.delete(store.moments.all().filter((moment) => !present.includes(moment)));
  }

  deleteThrough(time: number): void {
    const { moments } = this.workspace.store;
    moments.delete(moments.all().filter((moment) => moment.time <= time));
  }

  /** Visits each version that only moments have. */
  async measure(visit: (version: OldVersion) => void = () => {}): Promise<Held[]> {
    const { moments, upkeep } = this.workspace.store;
    const [[first], discarded, held] = [moments.all(), upkeep.discardedBytes, [] as Held[]];
    if (first)
      await upkeep.visitOldVersions({ spare: 'moments', since: first.epoch }, (version) => {
        const { view, ...rest } = version;
        held.push(rest);
        visit(version);
      });
    this.#measured = { bytes: bytesIn(held), discarded };
    return held;
  }

  /** For the disk budget: the moments in a few lots, oldest first. */
  async offers(): Promise<Offer[]> {
    let rest = await this.measure();
    const [share, offers] = [bytesIn(rest) / OFFERS, [] as Offer[]];
    while (bytesIn(rest) > 0) {
      const [taken, through] = oldestHolding(rest, share);
      const time = Math.max(
        0,
        ...this.#through(through)
          .slice(-OFFERS)
          .map((moment) => moment.time),
      );
      offers.push({ stage: MOMENTS_STAGE, time, bytes: bytesIn(taken) });
      rest = rest.toSorted((a, b) => a.until - b.until).slice(taken.length);
    }
    return offers;
  }

  #through(epoch: Epoch | undefined): Moment[] {
    return this.workspace.store.moments
      .all()
      .filter((moment) => epoch !== undefined && moment.epoch <= epoch);
  }

  #mayBeOver(): boolean {
    const { store, folder } = this.workspace;
    const { bytes = Infinity, discarded = 0 } = this.#measured ?? {};
    const limit = HIGH * this.budget;
    return bytes + store.upkeep.discardedBytes - discarded > limit && folder.size() > limit;
  }

  /** The oldest moments first lose what is large or can be built again. So a deleted `node_modules` costs nobody's sources. */
  async #holdBudget(): Promise<void> {
    const { store, main } = this.workspace;
    const classifiers = new Map<Epoch, Classifier>();
    const isBulky = ({ view, ino }: OldVersion): boolean => {
      if (!classifiers.has(view.epoch)) {
        if (classifiers.size > 100) classifiers.clear();
        classifiers.set(view.epoch, new Classifier([view], main.path));
      }
      const path = view.pathOf(ino);
      const found = classifiers.get(view.epoch)!.classifyAtOnce(path, false);
      return (
        found.kind !== 'vcs' &&
        (view.inode(ino).size > MAX_VERSION_BYTES || (found.kind === 'ignored' && found.root !== path))
      );
    };
    const [bulky, small] = [[] as Held[], [] as Held[]];
    const bytes = bytesIn(
      await this.measure((version) => {
        const { view, ...held } = version;
        (isBulky(version) ? bulky : small).push(held);
      }),
    );
    if (bytes <= HIGH * this.budget) return;
    const excess = bytes - LOW * this.budget;
    const [dropped, stripped] = oldestHolding(bulky, excess);
    const [freed, deleted] = oldestHolding(small, excess - bytesIn(dropped));
    store.moments.delete(this.#through(deleted));
    store.moments.markPartial(
      mayHold(store.epochs, this.#through(stripped), dropped).filter(
        ({ partial, epoch }) => !partial && !store.checkpoints.at(epoch),
      ),
    );
    await store.upkeep.dropVersions('partial moments', dropped);
    this.#measured &&= { ...this.#measured, bytes: bytes - bytesIn([...dropped, ...freed]) };
  }
}

import type { Params } from '../api/operations/index.js';
import type { Bypass, DriverName, MountResult, Progress, UnmountResult } from '../api/results/index.js';
import type { HeldMount } from '../home/keeper-link.js';
import { locationProblem } from '../home/location.js';
import { checkPlace } from '../home/paths.js';
import { type Folder, Registry, type WorkspaceRecord } from '../home/registry.js';
import { type BranchId, MAIN, ROOT, type Store } from '../store/index.js';
import { EpochfsError } from '../system/errors.js';
import { Cancelled, Queue } from '../system/tasks.js';
import { Attachment } from './attach/attachment.js';
import { TurnWatcher } from './background/turns.js';
import { Forks } from './forks.js';
import { Mount } from './mount.js';
import { checkOccupants } from './occupants.js';

const MAX_WARNINGS = 20;

function abridged(warnings: string[]): string[] {
  const more = warnings.length - MAX_WARNINGS;
  return more > 0 ? [...warnings.slice(0, MAX_WARNINGS), `and ${more} more like these`] : warnings;
}

/** A workspace as its server holds it: the store, the directory and the mount over it. */
export class ServedWorkspace {
  readonly main: Mount;
  readonly record: WorkspaceRecord;
  /** Whatever mounts, unmounts or switches an epoch waits here for the one before it. */
  readonly queue: Queue = new Queue(() => this.turns.endDeadNow());
  readonly turns: TurnWatcher;
  readonly forks: Forks;
  readonly registry: Registry;
  forgotten = false;
  onMountEnd: () => void = () => {};
  readonly #attachment: Attachment;

  constructor(
    readonly folder: Folder,
    readonly store: Store,
  ) {
    this.record = folder.read();
    this.registry = new Registry(folder.home);
    this.turns = new TurnWatcher(store, this.queue);
    this.main = new Mount(store, store.branches.main, this.record.path, this);
    this.main.explainAbsence = () => this.#checkWhereabouts();
    this.forks = new Forks(this);
    this.#attachment = new Attachment(folder, this.record, this.main.live);
  }

  get mounts(): Mount[] {
    return [this.main, ...this.forks.mounts.values()];
  }

  get driverName(): DriverName {
    return this.record.driver ?? 'kernel';
  }

  mountOf(branch: BranchId): Mount {
    const mount = branch === MAIN ? this.main : this.forks.mounts.get(branch);
    if (mount) return mount;
    throw new EpochfsError(
      'WORKSPACE_NOT_FOUND',
      'workspace not found: that fork has been closed',
      '`epochfs status` lists the forks',
    );
  }

  /** Mounts its forks too, after a reboot. A first mount that fails leaves no workspace behind. One that is cancelled keeps its import, to go on from. */
  async mount(options: Params<'mount'>, progress?: (progress: Progress) => void): Promise<MountResult> {
    this.#checkNotForgotten();
    const isFirst = this.record.phase === 'importing';
    const result = await this.#mount(options, progress).catch(async (error: unknown) => {
      const isPlain = ['importing', 'plain'].includes(this.record.phase);
      if (isFirst && isPlain && !(error instanceof Cancelled)) await this.#forget();
      throw error;
    });
    return { ...result, warnings: [...result.warnings, ...(await this.forks.mountAll())] };
  }

  async #mount(options: Params<'mount'>, progress?: (progress: Progress) => void): Promise<MountResult> {
    const { record, main } = this;
    if (main.isMounted) return this.#alreadyMounted(options);
    this.#checkWhereabouts();
    checkPlace(this.registry, record.path);
    if (record.phase === 'covered') await main.stop(true);
    const leftBehind = await checkOccupants(record.path, options);
    const wasCovered = record.phase === 'covered';
    // An unmount forgets the options. A reboot does not.
    record.driver = options.driver ?? (wasCovered ? record.driver : null);
    record.allowOther = options.allowOther ?? (wasCovered && record.allowOther);
    const { bypassed, warnings } =
      wasCovered && !(await this.#attachment.isDisturbed()) ? NOTHING_DONE : await this.#makePlain();
    const checkpoint = record.phase === 'covered' ? null : await this.#attachment.attach(progress);
    try {
      await this.#start();
    } catch (error) {
      if (!wasCovered) await this.#makePlain();
      throw error;
    }
    if (wasCovered && (options.driver ?? options.allowOther) !== undefined) this.#attachment.save();
    this.folder.setProblem(undefined);
    return {
      alreadyMounted: false,
      driver: main.driver!.name,
      checkpoint,
      bypassed,
      warnings: [...this.#lockOut(), ...leftBehind, ...abridged(warnings)],
    };
  }

  async unmount({ forget = false, force = false, exempt }: Params<'unmount'>): Promise<UnmountResult> {
    this.#checkNotForgotten();
    if (['covered', 'moving'].includes(this.record.phase)) this.#checkWhereabouts();
    if (forget && this.forks.mounts.size > 0) {
      const paths = [...this.forks.mounts.values()].map(({ path }) => path).join(', ');
      throw new EpochfsError('BUSY', `its forks need its history: ${paths}`, 'unmount them first');
    }
    const wasMounted = this.main.isMounted;
    if (this.record.phase === 'covered') await this.main.stop(force, exempt);
    const { updated, bypassed, warnings } = await this.#makePlain().catch(async (error: unknown) => {
      if (wasMounted && this.record.phase === 'covered') await this.#start();
      throw error;
    });
    this.folder.setProblem(undefined);
    if (forget) await this.#forget();
    return { wasMounted, forgotten: forget, updated, bypassed, warnings: abridged(warnings) };
  }

  /** What a server does first when it replaces one that died with these mounts. */
  async takeOver(held: HeldMount[]): Promise<void> {
    const survivors: Mount[] = [];
    for (const one of held) {
      const mount = this.mountOf(one.branch as BranchId);
      if (await mount.takeOver(one)) survivors.push(mount);
      else await this.#mountAfresh(mount);
    }
    for (const mount of survivors) await mount.catchUp();
    if (survivors.length > 0) this.store.log.info({ mounts: survivors.length }, 'took over the mount');
  }

  async #mountAfresh(mount: Mount): Promise<void> {
    await mount.stop(true);
    if (mount === this.main && this.record.phase !== 'covered') return;
    await (mount === this.main ? this.#start() : this.forks.mount(mount));
    const problem = `the server stopped at ${new Date().toISOString()} and the directory was mounted afresh; programs that were using it got errors, and must enter it again`;
    this.folder.setProblem(problem);
    this.store.log.warn({}, problem);
  }

  async #forget(): Promise<void> {
    await this.store.close();
    this.forgotten = true;
    this.folder.remove();
  }

  /** For a request that waited in the queue meanwhile. */
  #checkNotForgotten(): void {
    if (this.forgotten) this.folder.read();
  }

  #checkWhereabouts(): void {
    const problem = locationProblem(this.record);
    if (problem) throw problem;
  }

  /** As after `sudo epochfs mount`. */
  #lockOut(): string[] {
    const { uid } = this.main.vfs.live.head.inode(ROOT);
    if (this.record.allowOther || uid === process.geteuid!()) return [];
    return [`its owner (uid ${uid}) cannot reach it now; mount it as that user, or with --allow-other`];
  }

  #start(): Promise<void> {
    return this.main.start(this.driverName, { source: this.record.id, allowOther: this.record.allowOther });
  }

  async #makePlain(): Promise<{ updated: number; bypassed: Bypass[]; warnings: string[] }> {
    if (this.record.phase === 'covered') return this.#attachment.detach();
    return {
      ...NOTHING_DONE,
      bypassed: this.record.phase === 'moving' ? await this.#attachment.finishMoving() : [],
    };
  }

  #alreadyMounted({ driver, allowOther }: Params<'mount'>): MountResult {
    const { name } = this.main.driver!;
    const differs =
      (driver ?? name) !== name || (allowOther ?? this.record.allowOther) !== this.record.allowOther;
    const warnings = differs ? ['it is mounted with other options; unmount it first to change them'] : [];
    return { alreadyMounted: true, driver: name, checkpoint: null, bypassed: [], warnings };
  }
}

const NOTHING_DONE = { updated: 0, bypassed: [], warnings: [] };

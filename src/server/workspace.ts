import type { Params } from '../api/operations/index.js';
import type { Bypass, DriverName, MountResult, Progress, UnmountResult } from '../api/results/index.js';
import { type HeldMount, UNDERNEATH } from '../home/keeper-link.js';
import { locationProblem } from '../home/location.js';
import { checkPlace } from '../home/paths.js';
import type { Folder, WorkspaceRecord } from '../home/folder.js';
import { Registry } from '../home/registry.js';
import { type BranchId, type Epoch, MAIN, ROOT, type Store } from '../store/index.js';
import { EpochfsError, toEpochfsError, tolerating } from '../system/errors.js';
import { Cancelled, Queue } from '../system/tasks.js';
import { Attachment } from './attach/attachment.js';
import { Bypasses } from './attach/bypasses.js';
import { Follower } from './attach/follower.js';
import { TurnWatcher } from './background/turns.js';
import { Forks } from './forks.js';
import { Mount } from './mount.js';
import { checkOccupants } from './occupants.js';
import { Remotes } from './remotes/remotes.js';

const MAX_WARNINGS = 20;
const DAMAGED =
  'some file data in the store is damaged; unmount and mount again, which takes in each original that is still good';

function abridged(warnings: string[]): string[] {
  const more = warnings.length - MAX_WARNINGS;
  return more > 0 ? [...warnings.slice(0, MAX_WARNINGS), `and ${more} more like these`] : warnings;
}

/** For `status`, when no client was there to be told. */
export function problemOf(bypassed: Bypass[]): string | undefined {
  const paths = bypassed.map(({ keptAs }) => keptAs).join(', ');
  return paths ? `writes bypassed the mount, and are kept: ${paths}` : undefined;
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
  readonly follower: Follower;
  readonly bypasses: Bypasses;
  readonly remotes: Remotes;
  forgotten = false;
  keepsMoments = true;
  /** Called when any of its mounts has gone. */
  onFewerMounts: () => void = () => {};
  /** Called when the workspace itself has been mounted. */
  onMounted: () => void = () => {};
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
    this.follower = new Follower(this.main, this.#attachment);
    this.bypasses = new Bypasses(store, this.record.path, this.follower);
    this.remotes = new Remotes(this);
  }

  onMountEnd(): void {
    if (!this.main.driver) this.follower.release();
    this.onFewerMounts();
  }

  /** Whether a client has found the directory at another path. */
  get hasMoved(): boolean {
    if (this.main.driver || this.forgotten) return false;
    const now = tolerating(['STORE_DAMAGED', 'WORKSPACE_NOT_FOUND'], () => this.folder.read());
    return now !== undefined && now.path !== this.record.path;
  }

  get mounts(): Mount[] {
    return [this.main, ...this.forks.mounts.values()];
  }

  /** Whether it has a mount. A server that was started only to answer `list` must not delete what it is asked about. */
  get isServing(): boolean {
    return this.mounts.some(({ driver }) => driver);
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
  async mount(
    options: Params<'mount'>,
    progress?: (progress: Progress) => void,
    shown?: Epoch,
  ): Promise<MountResult> {
    this.#checkNotForgotten();
    const isFirst = this.record.phase === 'importing';
    const result = await this.#mount(options, progress, shown).catch(async (error: unknown) => {
      const isPlain = ['importing', 'plain'].includes(this.record.phase);
      if (isFirst && isPlain && !(error instanceof Cancelled)) await this.forget();
      throw error;
    });
    return { ...result, warnings: [...result.warnings, ...(await this.forks.mountAll())] };
  }

  /** `shown` is for a clone: the state that the empty directory is to show. */
  async #mount(
    options: Params<'mount'>,
    progress?: (progress: Progress) => void,
    shown?: Epoch,
  ): Promise<MountResult> {
    const { record, main } = this;
    if (main.isMounted) return this.#alreadyMounted(options);
    this.#checkWhereabouts();
    checkPlace(this.registry, record.path);
    if (record.phase === 'covered') await main.stop(true);
    const leftBehind = await checkOccupants(record.path, options);
    const wasCovered = record.phase === 'covered';
    // An unmount forgets the options. A reboot does not.
    const keepsOptions = wasCovered || record.remount === true;
    record.driver = options.driver ?? (keepsOptions ? record.driver : null);
    record.allowOther = options.allowOther ?? (keepsOptions && record.allowOther);
    const { bypassed, warnings } =
      wasCovered && !(await this.#attachment.isDisturbed()) ? NOTHING_DONE : await this.#makePlain();
    const checkpoint = record.phase === 'covered' ? null : await this.#attachment.attach(progress);
    if (!wasCovered) this.bypasses.reset();
    if (shown) await this.#show(shown);
    try {
      // That driver cannot answer a read later.
      if (this.driverName === 'fuse-native') await this.remotes.fetchRest();
      await this.#start();
    } catch (error) {
      if (!wasCovered && !shown) await this.#makePlain();
      throw error;
    }
    if (wasCovered && (options.driver ?? options.allowOther) !== undefined) this.#attachment.save();
    this.folder.setProblem(undefined);
    this.onMounted();
    return {
      alreadyMounted: false,
      driver: main.driver!.name,
      checkpoint,
      bypassed,
      warnings: [
        ...this.#lockOut(),
        ...(record.damaged ? [DAMAGED] : []),
        ...leftBehind,
        ...abridged(warnings),
      ],
    };
  }

  /** Once no data is absent, the originals can follow the mount, and the remotes need keep nothing for us. */
  finishClone(): Promise<void> {
    const { store, remotes } = this;
    return remotes.queue.run(async () => {
      if (remotes.isAnyAbsent || this.forgotten) return;
      await store.sync();
      this.#beginOriginals();
      for (const remote of remotes.all) {
        if (remote.record.isClaimed) await remotes.release(remote);
        remote.problem = undefined;
      }
    });
  }

  async unmount({ forget = false, force = false, exempt }: Params<'unmount'>): Promise<UnmountResult> {
    this.#checkNotForgotten();
    if (['covered', 'moving'].includes(this.record.phase)) this.#checkWhereabouts();
    if (forget && this.forks.mounts.size > 0) {
      const paths = [...this.forks.mounts.values()].map(({ path }) => path).join(', ');
      throw new EpochfsError('BUSY', `its forks need its history: ${paths}`, 'unmount them first');
    }
    const wasMounted = this.main.isMounted;
    try {
      await this.remotes.outline?.all();
    } catch (error) {
      if (!forget) throw error;
      return this.#abandonClone(force, exempt);
    }
    await this.#fetchRest(force || forget);
    if (this.record.phase === 'covered') await this.main.stop(force, exempt);
    const wasDue = this.record.remount;
    delete this.record.remount;
    if (wasDue && this.record.phase === 'plain') this.#attachment.save();
    const { updated, bypassed, warnings } = await this.#makePlain(force && !forget).catch(
      async (error: unknown) => {
        if (wasMounted && this.record.phase === 'covered') await this.#start();
        throw error;
      },
    );
    this.folder.setProblem(undefined);
    if (forget) await this.forget();
    return { wasMounted, forgotten: forget, updated, bypassed, warnings: abridged(warnings) };
  }

  /** For a shutdown or a logout. It leaves the directory plain and current, and due to be mounted again. */
  async shutDown(): Promise<void> {
    const wasMounted = this.main.isMounted;
    for (const mount of this.mounts) if (mount.driver) await mount.stop(true);
    await this.follower.idle;
    this.remotes.stop();
    // A clone that is incomplete cannot be made plain in time, so it stays as after a crash.
    if (!wasMounted || (this.remotes.isAnyAbsent && this.record.partial)) return;
    if (this.folder.isStoreGone()) return void (await this.#attachment.catchUp());
    this.record.remount = true;
    const { bypassed, warnings } = await this.#makePlain();
    this.store.log.info({ bypassed, warnings: abridged(warnings) }, 'left the directory plain');
    this.folder.setProblem(problemOf(bypassed));
  }

  /** Finishes or undoes a move of the files that was interrupted. */
  async finishMoving(): Promise<{ bypassed: Bypass[] }> {
    this.#checkWhereabouts();
    return this.#makePlain();
  }

  /** What a server does first when it replaces one that died with these mounts. */
  async takeOver(held: HeldMount[]): Promise<void> {
    const survivors: Mount[] = [];
    const underneath = held.find(({ branch }) => branch === UNDERNEATH);
    this.follower.inherit(underneath?.fd ?? undefined);
    for (const one of held.filter((one) => one !== underneath)) {
      const mount = this.mountOf(one.branch as BranchId);
      if (await mount.takeOver(one)) survivors.push(mount);
      else await this.#mountAfresh(mount);
    }
    if (survivors.includes(this.main)) this.follower.start();
    else if (!this.main.driver) this.follower.release();
    for (const mount of survivors) await mount.catchUp();
    if (survivors.length > 0) this.store.log.info({ mounts: survivors.length }, 'took over the mount');
  }

  /** The kernel has nothing cached yet, so there is nothing to settle. */
  async #show(epoch: Epoch): Promise<void> {
    const { store, branch } = this.main.live;
    this.record.partial = true;
    this.#attachment.save();
    store.branches.rollBack(branch, epoch, { touch: false });
    store.branches.markSettled(branch);
    await store.sync();
  }

  /** They need all data of the live tree, so later pulls must bring it. */
  #beginOriginals(): void {
    const { record, remotes } = this;
    if (!record.partial) return;
    if (remotes.record.lazy) remotes.endLaziness();
    delete record.partial;
    this.#attachment.save();
    this.follower.resume();
  }

  /** With `mayLeaveHistory`, the live tree's data is enough. A claim that cannot be given up only keeps some data on the remote. */
  async #fetchRest(mayLeaveHistory = false): Promise<void> {
    const { store, remotes, main } = this;
    await remotes.outline?.all();
    await remotes.fetcher.fetchRest().catch(async (error: unknown) => {
      const isOnlyHistory = await store.withReader(async (reader) => {
        for await (const chunks of store.absent.inTree(reader.view(store.branches.freeze(main.live.branch))))
          if (chunks.length > 0) return false;
        return true;
      });
      if (isOnlyHistory && mayLeaveHistory) return this.#beginOriginals();
      const { code, message } = toEpochfsError(error);
      throw new EpochfsError(
        code,
        `nothing was changed, since the rest of the clone cannot be fetched: ${message}`,
        isOnlyHistory
          ? 'try again when the remote can be reached; only checkpoints need that data, so --force unmounts without it'
          : 'try again when the remote can be reached, or delete the files that cannot be read and add --force',
      );
    });
    await this.finishClone().catch((err: unknown) => this.store.log.warn({ err }, 'cannot give up a claim'));
  }

  /** Nothing can have been changed in it yet, so nothing is lost. It leaves an empty directory. */
  async #abandonClone(force: boolean, exempt: number[] | undefined): Promise<UnmountResult> {
    const wasMounted = this.main.isMounted;
    if (this.record.phase === 'covered') await this.main.stop(force, exempt);
    const bypassed = this.record.phase === 'importing' ? [] : await this.#attachment.finishMoving();
    await this.remotes.releaseAll();
    await this.forget();
    return { ...NOTHING_DONE, bypassed, wasMounted, forgotten: true };
  }

  async #mountAfresh(mount: Mount): Promise<void> {
    await mount.stop(true);
    if (mount === this.main && this.record.phase !== 'covered') return;
    await (mount === this.main ? this.#start() : this.forks.mount(mount));
    const problem = `the server stopped at ${new Date().toISOString()} and the directory was mounted afresh; programs that were using it got errors, and must enter it again`;
    this.folder.setProblem(problem);
    this.store.log.warn({}, problem);
  }

  async forget(): Promise<void> {
    this.remotes.stop();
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

  async #start(): Promise<void> {
    await this.follower.hold();
    try {
      this.follower.start();
      await this.main.start(this.driverName, { source: this.record.id, allowOther: this.record.allowOther });
    } catch (error) {
      this.follower.release();
      throw error;
    }
  }

  async #makePlain(
    passesDamage = false,
  ): Promise<{ updated: number; bypassed: Bypass[]; warnings: string[] }> {
    await this.follower.idle;
    if (this.record.phase === 'covered' && this.record.partial) await this.#fetchRest();
    if (this.record.phase === 'covered') return this.#attachment.detach(passesDamage);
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

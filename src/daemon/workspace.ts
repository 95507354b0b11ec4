import { join } from 'node:path';
import { takeCheckpoint } from '../history/checkpoint.js';
import type { Params } from '../protocol/requests.js';
import type { Bypass, MountResult, Progress, UnmountResult } from '../protocol/types.js';
import type { Store } from '../store/store.js';
import { MAIN, ROOT } from '../store/types.js';
import { addon, addonProblem } from '../system/addon.js';
import { EpochfsError } from '../system/errors.js';
import { occupantsOf } from '../system/processes.js';
import { shellQuote } from '../system/shell.js';
import { Cancelled, Queue } from '../system/tasks.js';
import { Live } from '../vfs/live.js';
import { Vfs } from '../vfs/vfs.js';
import { Attachment } from './attach/attachment.js';
import type { Held } from './keeper-link.js';
import { Mount } from './mount.js';
import { inUse, withoutExempt } from './occupants.js';
import { checkPlace } from './paths.js';
import { type Folder, Registry, type WorkspaceRecord } from './registry.js';
import { misplacement } from './whereabouts.js';

const MAX_WARNINGS = 20;

function abridged(warnings: string[]): string[] {
  const more = warnings.length - MAX_WARNINGS;
  return more > 0 ? [...warnings.slice(0, MAX_WARNINGS), `and ${more} more like these`] : warnings;
}

/** A workspace as its server holds it: the store, the directory and the mount over it. */
export class ServedWorkspace {
  readonly main: Mount;
  readonly record: WorkspaceRecord;
  /** Whatever mounts, unmounts or switches an epoch takes its turn here. */
  readonly turns = new Queue();
  forgotten = false;
  readonly #attachment: Attachment;

  constructor(
    readonly folder: Folder,
    readonly store: Store,
  ) {
    this.record = folder.read();
    const live = new Live(store, store.state.branch(MAIN));
    // Not in turn: the kernel holds a directory's lock meanwhile, and an unmount must not wait for that.
    this.main = new Mount(new Vfs(live, (name) => takeCheckpoint(live, { name })), this.record.path);
    this.#attachment = new Attachment(folder, this.record, live);
  }

  /** The live tree, for a command that means nothing unless the directory shows it. */
  mounted(): Live {
    if (this.main.isMounted) return this.main.vfs.live;
    this.#checkWhereabouts();
    throw new EpochfsError(
      'NOT_MOUNTED',
      `${this.record.path} is not mounted`,
      `run \`epochfs mount ${shellQuote(this.record.path)}\``,
    );
  }

  /** A first mount that fails leaves no workspace behind. One that is cancelled keeps its import, to go on from. */
  async mount(options: Params<'mount'>, progress?: (progress: Progress) => void): Promise<MountResult> {
    this.#checkNotForgotten();
    const isFirst = this.record.phase === 'importing';
    return this.#mount(options, progress).catch(async (error: unknown) => {
      const isPlain = ['importing', 'plain'].includes(this.record.phase);
      if (isFirst && isPlain && !(error instanceof Cancelled)) await this.#forget();
      throw error;
    });
  }

  async #mount(options: Params<'mount'>, progress?: (progress: Progress) => void): Promise<MountResult> {
    const { record, main } = this;
    if (main.isMounted) return this.#alreadyMounted(options);
    this.#checkWhereabouts();
    checkPlace(new Registry(join(this.folder.path, '../..')), record.path);
    if (record.phase === 'covered') await main.stop(true);
    const occupants = options.force ? [] : withoutExempt(occupantsOf(record.path, 'written'), options.exempt);
    if (occupants.length > 0)
      throw inUse(
        record.path,
        occupants,
        'what they write bypasses the mount, and is kept until the unmount',
      );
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
    const fallback = addon
      ? []
      : [
          `the native addon cannot be loaded (${addonProblem}), so the slower fuse-native driver serves this mount, and xattrs and holes are not imported`,
        ];
    return {
      alreadyMounted: false,
      driver: main.driver!.name,
      checkpoint,
      bypassed,
      warnings: [...fallback, ...this.#lockOut(), ...abridged(warnings)],
    };
  }

  async unmount({ forget = false, force = false, exempt }: Params<'unmount'>): Promise<UnmountResult> {
    this.#checkNotForgotten();
    if (['covered', 'moving'].includes(this.record.phase)) this.#checkWhereabouts();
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

  /** What a server does first when it replaces one that died with this mount. */
  async takeOver(held: Held): Promise<void> {
    if (await this.main.takeOver(held)) return this.store.log.info({}, 'took over the mount');
    await this.main.stop(true);
    if (this.record.phase !== 'covered') return;
    await this.#start();
    const problem = `the server stopped at ${new Date().toISOString()} and the directory was mounted afresh; programs that were using it got errors, and must enter it again`;
    this.folder.setProblem(problem);
    this.store.log.warn({}, problem);
  }

  async #forget(): Promise<void> {
    await this.store.close();
    this.forgotten = true;
    this.folder.remove();
  }

  /** For a request that waited its turn meanwhile. */
  #checkNotForgotten(): void {
    if (this.forgotten) this.folder.read();
  }

  #checkWhereabouts(): void {
    const problem = misplacement(this.record);
    if (problem) throw problem;
  }

  /** As after `sudo epochfs mount`. */
  #lockOut(): string[] {
    const { uid } = this.main.vfs.live.head.inode(ROOT);
    if (this.record.allowOther || uid === process.geteuid!()) return [];
    return [`its owner (uid ${uid}) cannot reach it now; mount it as that user, or with --allow-other`];
  }

  #start(): Promise<void> {
    const { id, driver, allowOther } = this.record;
    return this.main.start(driver ?? (addon ? 'kernel' : 'fuse-native'), { source: id, allowOther });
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

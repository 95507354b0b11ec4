import fs from 'node:fs';
import { ORIGINALS_NAME } from '../../api/names.js';
import type { Bypass, Progress } from '../../api/results/index.js';
import { checkpointNow, safeguard } from '../../history/checkpoint.js';
import { hasUnsavedWork } from '../../history/refs.js';
import { marksOf } from '../../home/moves.js';
import { hasOriginals, isReplaced, type Label, readLabel } from '../../home/originals.js';
import { checkContent } from '../../home/paths.js';
import type { Folder, Phase, WorkspaceRecord } from '../../home/folder.js';
import { type Epoch, ROOT, type View } from '../../store/index.js';
import { EpochfsError, isOutOfSpace, tolerating } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import { translateGitIndexes } from './git-indexes.js';
import { HostDirectory } from './host.js';
import { applyAttributes } from './host-files.js';
import { Importer } from './importer.js';
import { Mirrors } from './mirrors.js';
import { putBack, setAside, straysIn, withOriginals, withStrays, writeLabel } from './originals.js';
import { leaving } from './update/drafts.js';
import type { Names } from './update/names.js';
import { type Updated, type UpdateOptions, updateOriginals } from './update/update.js';

/** An unmount leaves this much of the disk for its renames and records. */
const LAST_BYTES = 1 << 20;

export interface Detached {
  updated: number;
  bypassed: Bypass[];
  warnings: string[];
}

function failureOf({ failure, unreadable }: Updated): Error {
  if (!failure || unreadable.length === 0)
    return failure ?? new Error('the originals cannot be brought up to date');
  const hint = 'run `epochfs unmount --force`, which leaves the last good original of each damaged file';
  return new EpochfsError(failure.code, failure.message, hint);
}

/**
 * Moves a workspace between a plain directory and a covered one, while nothing is mounted there. The
 * phase is on the disk before each stage that needs it, so an interruption is always finished or undone.
 */
export class Attachment {
  readonly #mirrors: Mirrors;

  constructor(
    private readonly folder: Folder,
    readonly record: WorkspaceRecord,
    private readonly live: Live,
  ) {
    this.#mirrors = new Mirrors(live.store);
    live.store.upkeep.onDamagedData(() => {
      if (record.damaged) return;
      record.damaged = true;
      tolerating(['ENOSPC', 'EDQUOT', 'ENOENT'], () => this.save());
    });
  }

  /** Whether something was written to the covered directory, or its originals were taken away or are not this store's. */
  async isDisturbed(): Promise<boolean> {
    if (this.#whyForeign()) return true;
    tolerating(['EEXIST'], () => fs.mkdirSync(this.record.path));
    return this.#inDirectory((top) => straysIn(top).length > 0 || !top.stat(ORIGINALS_NAME));
  }

  /** From plain to covered. Returns the name of the checkpoint that records the import, if it changed anything. */
  async attach(progress?: (progress: Progress) => void): Promise<string | null> {
    const { path } = this.record;
    checkContent(path);
    const checkpoint = await this.#import(progress);
    const label = this.label(new Date().toISOString(), this.live.store.branches.freeze(this.live.branch));
    this.record.marks = marksOf(path);
    this.#enter('moving');
    try {
      await this.#inDirectory((top) => setAside(top, label, this.#mirrors));
    } catch (error) {
      await this.finishMoving();
      throw error;
    }
    await this.live.store.flush();
    this.record.originalsBytes = this.live.store.epochs.bytesAt(this.live.branch.head);
    this.#enter('covered');
    return checkpoint;
  }

  /** From covered to plain. If this fails, the directory is still covered and the store still has everything. */
  async detach(passesDamage = false): Promise<Detached> {
    const { path } = this.record;
    const cause = this.#whyForeign();
    if (cause) return this.#yieldToDirectory(cause);
    tolerating(['EEXIST'], () => fs.mkdirSync(path));
    const { updated, bypassed, warnings } = await this.catchUp(passesDamage);
    const strays = await this.#inDirectory(straysIn);
    this.#enter('moving');
    const displaced = await this.finishMoving();
    await translateGitIndexes(this.live, path, 'plain');
    return { updated, bypassed: [...bypassed, ...withStrays(displaced, strays)], warnings };
  }

  /**
   * Makes the originals equal the live tree, as far as it can before it fails. Each round may free room for the next.
   * With `passesDamage`, it is enough that all is written that can be read.
   */
  async catchUp(passesDamage = false): Promise<Detached> {
    const [total, asOf] = [{ updated: 0, warnings: new Set<string>() }, new Date().toISOString()];
    const bypassed = new Map<string, Bypass>();
    for (let before: Names | undefined; ;) {
      const round = await this.#update(asOf);
      total.updated += round.updated;
      for (const warning of round.warnings) total.warnings.add(warning);
      for (const bypass of round.bypassed) bypassed.set(bypass.keptAs, bypass);
      if (round.left.size === 0) break;
      // A file with several names is written again in each round while one of them is refused.
      const isStuck = round.updated === 0 || (before && round.left.hasAll(before));
      before = round.left;
      if (!isStuck) continue;
      if (!passesDamage || round.unreadable.length === 0) throw failureOf(round);
      for (const path of round.unreadable)
        total.warnings.add(
          `${path} is damaged in the store; its last good original, if any, is left in its place`,
        );
      break;
    }
    delete this.record.suspect;
    return { updated: total.updated, bypassed: [...bypassed.values()], warnings: [...total.warnings] };
  }

  /** From moving to plain, whichever way the files were going. */
  async finishMoving(): Promise<Bypass[]> {
    const displaced = await this.#inDirectory(async (top) => {
      const moved = await putBack(top, this.#mirrors);
      applyAttributes(top.path('.'), this.live.head.inode(ROOT), top.stat('.'));
      return moved;
    });
    this.record.marks = marksOf(this.record.path);
    this.#enter('plain');
    return displaced;
  }

  label(asOf: string, epoch?: Epoch): Label {
    const { id, path } = this.record;
    return { id, path, home: this.folder.home, asOf, mixed: false, epoch };
  }

  /** Runs one update. The label says that it has begun before anything changes, and gets its new time only once all is on the disk. */
  async update(
    top: HostDirectory,
    view: View,
    done: Label,
    options: Omit<UpdateOptions, 'beforeChange' | 'isStrict'>,
  ): Promise<Updated> {
    const { store } = this.live;
    return withOriginals(top, async (originals) => {
      const before = readLabel(top.path('.').toString());
      const beforeChange = async (): Promise<void> => {
        if (before && !before.mixed) await writeLabel(originals, { ...this.label(before.asOf), mixed: true });
      };
      const isStrict = this.record.suspect ?? store.upkeep.hasLosses;
      const result = await updateOriginals(store, view, originals, { ...options, beforeChange, isStrict });
      if (result.left.size === 0) await writeLabel(originals, done);
      return result;
    });
  }

  save(): void {
    try {
      this.folder.write(this.record);
    } catch (error) {
      if (!isOutOfSpace(error) || !this.live.store.space.releaseSome()) throw error;
      this.save();
    }
  }

  #update(asOf: string): Promise<Updated> {
    const { store, branch } = this.live;
    const options = { pace: breathe, hasRoom: leaving(() => LAST_BYTES) };
    return store.withReader((reader) =>
      this.#inDirectory((top) => this.update(top, reader.view(branch.head), this.label(asOf), options)),
    );
  }

  /** Why the files of the covered directory are no outdated copy of the live tree, if they are not. */
  #whyForeign(): string | undefined {
    const { id, path, suspect } = this.record;
    const label = readLabel(path);
    if (isReplaced(path) || (label && label.id !== id))
      return `${path} was replaced while it was not mounted; what it held before, which may have later work,`;
    // An epoch is sealed and synced before the originals follow it, and numbers only rise. A known loss is mended file by file.
    if (!suspect && label?.epoch !== undefined && label.epoch >= this.live.branch.head)
      return `the files in ${path} are newer than the store, as after a restore from a backup; what the store held`;
    return undefined;
  }

  /** The directory is the present state now, so the live tree becomes a checkpoint. */
  async #yieldToDirectory(cause: string): Promise<Detached> {
    const { store, branch } = this.live;
    const { epoch, save } = safeguard(store, branch, 'pre-mount', 'Before the directory was replaced');
    const { name } = save ? store.checkpoints.take(branch, save) : store.checkpoints.at(epoch)!;
    await store.sync();
    const isCovered = hasOriginals(this.record.path);
    if (isCovered) this.#enter('moving');
    const bypassed = isCovered ? await this.#inDirectory(putBack) : [];
    this.record.marks = marksOf(this.record.path);
    this.#enter('plain');
    return { updated: 0, bypassed, warnings: [`${cause} is the checkpoint ${name}`] };
  }

  async #import(progress?: (progress: Progress) => void): Promise<string | null> {
    const { store, branch } = this.live;
    const interrupted = this.record.phase === 'importing';
    const beforeChange = (): void => {
      if (interrupted) return;
      const message = 'Before the changes made while it was unmounted';
      if (hasUnsavedWork(store, branch))
        checkpointNow(store, branch, { prefix: 'pre-mount', kind: 'safety', message });
    };
    const importer = new Importer(this.live, { beforeChange, progress }, this.record.damaged);
    await this.#inDirectory((top) => importer.run(top));
    await translateGitIndexes(this.live, this.record.path, 'mount');
    const worthKeeping =
      (importer.changed || interrupted) &&
      hasUnsavedWork(store, branch) &&
      this.live.head.inode(ROOT).size > 0;
    const checkpoint = worthKeeping
      ? checkpointNow(store, branch, { prefix: 'mount', kind: 'safety', message: 'As it was mounted' })
      : undefined;
    // No later change shares an epoch with the import.
    store.branches.freeze(branch);
    await store.flush();
    if (importer.comparesAll) delete this.record.damaged;
    return checkpoint?.name ?? null;
  }

  #inDirectory<T>(use: (top: HostDirectory) => T | Promise<T>): Promise<T> {
    return HostDirectory.within(this.record.path, use);
  }

  #enter(phase: Phase): void {
    const before = this.record.phase;
    this.record.phase = phase;
    try {
      this.save();
    } catch (error) {
      this.record.phase = before;
      throw error;
    }
  }
}

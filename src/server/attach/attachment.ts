import fs from 'node:fs';
import { join } from 'node:path';
import { ORIGINALS_NAME } from '../../api/names.js';
import type { Bypass, Progress } from '../../api/results/index.js';
import { checkpointNow } from '../../history/checkpoint.js';
import { hasUnsavedWork } from '../../history/refs.js';
import { checkContent } from '../../home/paths.js';
import type { Folder, Phase, WorkspaceRecord } from '../../home/registry.js';
import { ROOT } from '../../store/index.js';
import { toText } from '../../system/bytes.js';
import { isOutOfSpace, tolerating } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { translateGitIndexes } from '../git-indexes.js';
import { HostDirectory } from './host.js';
import { applyAttributes, syncFilesystem } from './host-files.js';
import { Importer } from './importer.js';
import { Mirrors } from './mirrors.js';
import { putBack, setAside, straysIn, withOriginals } from './originals.js';
import { Updater } from './updater.js';

export interface Detached {
  updated: number;
  bypassed: Bypass[];
  warnings: string[];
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
  }

  /** Whether something was written to the covered directory, or its originals were taken away. */
  async isDisturbed(): Promise<boolean> {
    tolerating(['EEXIST'], () => fs.mkdirSync(this.record.path));
    return this.#inDirectory((top) => straysIn(top).length > 0 || !top.stat(ORIGINALS_NAME));
  }

  /** From plain to covered. Returns the name of the checkpoint that records the import, if it changed anything. */
  async attach(progress?: (progress: Progress) => void): Promise<string | null> {
    const { path } = this.record;
    checkContent(path);
    const checkpoint = await this.#import(progress);
    this.#enter('moving');
    try {
      await this.#inDirectory((top) => setAside(top, path, join(this.folder.path, '../..'), this.#mirrors));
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
  async detach(): Promise<Detached> {
    const { store, branch } = this.live;
    await store.sync();
    tolerating(['EEXIST'], () => fs.mkdirSync(this.record.path));
    const [updater, strays] = await this.#inDirectory((top) =>
      withOriginals(top, async (files, staging) => {
        const updater = await store.withReader((reader) =>
          new Updater(store, reader.view(branch.head), staging).run(files),
        );
        return [updater, straysIn(top).map(toText)] as const;
      }),
    );
    if (updater.updated > 0) await syncFilesystem(this.record.path);
    this.#enter('moving');
    const displaced = await this.finishMoving();
    await translateGitIndexes(this.live, this.record.path, 'plain');
    const inPlace = strays.filter((path) => !displaced.some((bypass) => bypass.path === path));
    const kept = [...displaced, ...inPlace.map((path) => ({ path, keptAs: path }))];
    return { updated: updater.updated, bypassed: [...updater.bypassed, ...kept], warnings: updater.warnings };
  }

  /** From moving to plain, whichever way the files were going. */
  async finishMoving(): Promise<Bypass[]> {
    const displaced = await this.#inDirectory(async (top) => {
      const moved = await putBack(top, this.#mirrors);
      applyAttributes(top.path('.'), this.live.head.inode(ROOT), top.stat('.'));
      return moved;
    });
    this.#enter('plain');
    return displaced;
  }

  save(): void {
    try {
      this.folder.write(this.record);
    } catch (error) {
      if (!isOutOfSpace(error) || !this.live.store.space.releaseSome()) throw error;
      this.save();
    }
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
    const importer = new Importer(this.live, { beforeChange, progress });
    await this.#inDirectory((top) => importer.run(top));
    await translateGitIndexes(this.live, this.record.path, 'mount');
    const worthKeeping =
      (importer.changed || interrupted) &&
      hasUnsavedWork(store, branch) &&
      this.live.head.inode(ROOT).size > 0;
    const checkpoint = worthKeeping
      ? checkpointNow(store, branch, { prefix: 'mount', kind: 'safety', message: 'As it was mounted' })
      : undefined;
    await store.flush();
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

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { canonical, checkContent, checkPlace, currentDirectory, findWorkspace } from '../home/paths.js';
import { type Place, type Registered, Registry } from '../home/registry.js';
import type { MergeResult } from '../api/results/history.js';
import type * as Maintenance from '../api/results/maintenance.js';
import type * as Space from '../api/results/space.js';
import type * as Types from '../api/results/types.js';
import { codeOf, EpochfsError, tolerating } from '../system/errors.js';
import { isWithin } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { promised } from '../system/tasks.js';
import { checkOptions } from './checks.js';
import { Client } from './client.js';
import * as maintenance from './maintenance.js';
import type * as Options from './options.js';
import { WorkspaceRetention } from './retention.js';
import type { RunOptions, RunResult } from './run.js';

function checkNotBlank(directory: unknown): void {
  if (typeof directory !== 'string' || directory.trim() === '')
    throw new EpochfsError('INVALID_PATH', 'the directory is blank, or is not a string', 'name a directory');
}

/** A directory whose history epochfs keeps, or a fork of one. Every method rejects with an `EpochfsError`. */
export class Workspace extends WorkspaceRetention {
  /** A fork has its workspace's. */
  readonly id: string;
  readonly path: string;

  protected constructor({ folder, record, branch, path = record.path }: Registered & Partial<Place>) {
    super(new Client(folder, branch));
    [this.id, this.path] = [record.id, path];
  }

  /** The workspace with this id, or the one that holds this directory. It need not be mounted. */
  static open(directoryOrId = '.', { home }: Options.OpenOptions = {}): Promise<Workspace> {
    return promised(() => {
      checkNotBlank(directoryOrId);
      const found = findWorkspace(new Registry(home && canonical(home)), directoryOrId);
      if (found) return new this(found);
      const hint = !existsSync(directoryOrId)
        ? '`epochfs status --all` lists the workspaces'
        : `run \`epochfs mount ${shellQuote(directoryOrId)}\` to make it one, or pick another with -w`;
      throw new EpochfsError(
        'WORKSPACE_NOT_FOUND',
        `workspace not found: ${directoryOrId === '.' ? canonical('.') : directoryOrId}`,
        hint,
      );
    });
  }

  /** The workspace at exactly this directory, registered if it is new. `mount()` then mounts it. */
  static create(directory: string, { home }: Options.OpenOptions = {}): Promise<Workspace> {
    return promised(() => {
      const registry = new Registry(home && canonical(home));
      checkNotBlank(directory);
      const path = canonical(directory);
      const known = registry.places().find((place) => place.path === path || place.record.id === directory);
      if (known) return new this(known);
      checkPlace(registry, path);
      checkContent(path);
      return new this(registry.register(path));
    });
  }

  /** Mounts a directory in place, unless it is mounted already, and opens it. */
  static async mount(
    directory: string,
    options: Options.MountOptions & Options.OpenOptions = {},
  ): Promise<Workspace> {
    const workspace = await this.create(directory, options);
    await workspace.mount(options).catch(async (error: unknown) => {
      await workspace.close();
      throw error;
    });
    return workspace;
  }

  static all({ home }: Options.OpenOptions = {}): Promise<Workspace[]> {
    return promised(() => new Registry(home && canonical(home)).all().map((found) => new this(found)));
  }

  mount({
    driver,
    allowOther,
    force,
    exempt = [],
    onProgress,
  }: Options.MountOptions = {}): Promise<Types.MountResult> {
    return this.#reentering(async () => {
      await this.#registerAgain();
      await maintenance.ensureKeeper(this.client, { force, exempt });
      return this.client.call(
        'mount',
        { driver, allowOther, force, exempt: [process.pid, ...exempt] },
        onProgress,
      );
    });
  }

  /** Makes it a plain, current directory again. */
  async unmount(options: Options.UnmountOptions = {}): Promise<Types.UnmountResult> {
    const { forget, force, exempt = [] } = checkOptions(options, ['forget', 'force', 'exempt']);
    return this.#reentering(() =>
      this.client.call('unmount', { forget, force, exempt: [process.pid, ...exempt] }),
    );
  }

  /** Resolves when the workspace is no longer mounted. */
  async untilUnmounted(): Promise<void> {
    try {
      while ((await this.status()).mounted) {
        await this.client.call('untilUnmounted', {}).catch((error: unknown) => {
          if (codeOf(error) !== 'SERVER_UNAVAILABLE') throw error;
        });
      }
    } catch (error) {
      if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    }
  }

  /** Mounts a second, writable branch at a new directory, and opens it. No file is copied. */
  async fork(
    directory: string,
    { from, allowOther, exempt = [] }: Options.ForkOptions = {},
  ): Promise<Workspace> {
    const path = await promised(() => canonical(directory));
    await this.client.call('fork', { path, from, allowOther, exempt: [process.pid, ...exempt] });
    return (this.constructor as typeof Workspace).open(path, {
      home: join(this.client.folder.path, '../..'),
    });
  }

  /** Runs a command in the workspace, between two checkpoints, as one turn of a session. It must be mounted. */
  async run(command: string[], options: RunOptions = {}): Promise<RunResult> {
    if (!Array.isArray(command) || command.some((word) => typeof word !== 'string'))
      throw new EpochfsError(
        'INVALID_ARGUMENT',
        'the command must be an array of strings',
        "give it like ['npm', 'test']",
      );
    if (command.length === 0 || command[0] === '')
      throw new EpochfsError('INVALID_ARGUMENT', 'the command is empty', 'name a program');
    return (await import('./run.js')).run(this, command, options);
  }

  /** Applies this fork's file changes to the directory that it was made from. */
  async merge(options: Options.ApplyOptions = {}): Promise<MergeResult> {
    return this.client.call('merge', checkOptions(options, ['preview', 'force']));
  }

  /** A workspace whose store cannot be opened still has a status, which says why. */
  status(): Promise<Types.WorkspaceStatus> {
    return maintenance.status(this.client, this.path);
  }

  /** Packs and collects to the end. With `exhaustive`, no dead byte stays in any file of the store. */
  gc({ exhaustive }: { exhaustive?: boolean } = {}): Promise<Space.GcResult> {
    return this.client.call('gc', { exhaustive });
  }

  /** Which checkpoints, and which paths down to `depth` levels, hold the space. */
  du({ depth }: { depth?: number } = {}): Promise<Space.DiskUsage> {
    return this.client.call('du', { depth });
  }

  /** Removes paths from every checkpoint and every live tree. It does not ask, and cannot be undone. */
  async purge(paths: string | string[], options: { preview?: boolean } = {}): Promise<Space.PurgeResult> {
    return this.client.call('purge', { paths: [paths].flat(), ...checkOptions(options, ['preview']) });
  }

  /** Checks the store. Damage does not reject: the result lists it, even if the store does not open. */
  fsck(options: maintenance.FsckOptions = {}): Promise<Maintenance.FsckResult> {
    return maintenance.fsck(this.client, options);
  }

  /** Copies a REF, or `live`, to a new or empty directory. Damaged files are left out, and the result lists them. */
  async export(ref: string, destination: string): Promise<Maintenance.ExportResult> {
    return this.client.call('export', { ref, destination: await promised(() => canonical(destination)) });
  }

  /** Replaces the server, as after an upgrade. Where the kernel can hand a mount over, programs see only a pause. */
  restart(options: Options.OccupantOptions = {}): Promise<Maintenance.RestartResult> {
    return this.#reentering(() => maintenance.restart(this.client, options));
  }

  /** Closes the connection. The mount stays. */
  close(): Promise<void> {
    return this.client.close();
  }

  /** A first mount that failed, or an unmount with `forget`, has removed the record. */
  async #registerAgain(): Promise<void> {
    const { path } = this.client.folder;
    if (existsSync(path)) return;
    await this.close();
    await Workspace.create(this.path, { home: join(path, '../..') });
  }

  /** A process keeps the directory that it stood in before a mount or unmount, so this one steps in again. */
  async #reentering<T>(action: () => Promise<T>): Promise<T> {
    const cwd = currentDirectory();
    try {
      return await action();
    } finally {
      if (isMainThread && isWithin(this.path, cwd))
        tolerating(['ENOENT', 'ENOTDIR', 'ENOTCONN', 'EACCES'], () => process.chdir(cwd));
    }
  }
}

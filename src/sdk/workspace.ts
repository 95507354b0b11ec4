import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { canonical, checkContent, checkPlace, currentDirectory, findWorkspace } from '../daemon/paths.js';
import { type Registered, Registry } from '../daemon/registry.js';
import { restingStatus } from '../daemon/status.js';
import type * as Maintenance from '../protocol/maintenance.js';
import type * as Types from '../protocol/types.js';
import { codeOf, EpochfsError, messageOf, toEpochfsError, tolerating } from '../system/errors.js';
import { isWithin } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { Client } from './client.js';
import * as maintenance from './maintenance.js';
import type * as Options from './options.js';

function withMetadata<T extends Types.CheckpointInfo>(info: T): T {
  return { ...info, metadata: JSON.parse((info.metadata as string | null) ?? 'null') as unknown };
}

function toJson(metadata: unknown): string | undefined {
  try {
    return JSON.stringify(metadata);
  } catch (error) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `metadata: ${messageOf(error)}`,
      'give a value that JSON can hold',
    );
  }
}

function checkNotBlank(directory: unknown): void {
  if (typeof directory !== 'string' || directory.trim() === '')
    throw new EpochfsError('INVALID_PATH', 'the directory is blank, or is not a string', 'name a directory');
}

function promised<T>(action: () => T): Promise<T> {
  return new Promise<T>((resolve) => resolve(action())).catch((error: unknown) =>
    Promise.reject(toEpochfsError(error)),
  );
}

/** A directory whose history epochfs keeps. Every method rejects with an `EpochfsError`. */
export class Workspace {
  readonly id: string;
  readonly path: string;
  readonly #client: Client;

  private constructor({ folder, record }: Registered) {
    ({ id: this.id, path: this.path } = record);
    this.#client = new Client(folder);
  }

  /** The workspace with this id, or the one that holds this directory. It need not be mounted. */
  static open(directoryOrId = '.', { home }: Options.OpenOptions = {}): Promise<Workspace> {
    return promised(() => {
      checkNotBlank(directoryOrId);
      const found = findWorkspace(new Registry(home && canonical(home)), directoryOrId);
      if (found) return new Workspace(found);
      const hint = `run \`epochfs mount ${shellQuote(directoryOrId)}\` to make it one, or pick another with -w`;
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
      const known = registry.all().find(({ record }) => record.path === path || record.id === directory);
      if (known) return new Workspace(known);
      checkPlace(registry, path);
      checkContent(path);
      return new Workspace(registry.register(path));
    });
  }

  /** Mounts a directory in place, unless it is mounted already, and opens it. */
  static async mount(
    directory: string,
    options: Options.MountOptions & Options.OpenOptions = {},
  ): Promise<Workspace> {
    const workspace = await Workspace.create(directory, options);
    await workspace.mount(options).catch(async (error: unknown) => {
      await workspace.close();
      throw error;
    });
    return workspace;
  }

  static all({ home }: Options.OpenOptions = {}): Promise<Workspace[]> {
    return promised(() => new Registry(home && canonical(home)).all().map((found) => new Workspace(found)));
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
      return this.#client.call(
        'mount',
        { driver, allowOther, force, exempt: [process.pid, ...exempt] },
        onProgress,
      );
    });
  }

  /** Makes it a plain, current directory again. */
  unmount({ forget, force, exempt = [] }: Options.UnmountOptions = {}): Promise<Types.UnmountResult> {
    return this.#reentering(() =>
      this.#client.call('unmount', { forget, force, exempt: [process.pid, ...exempt] }),
    );
  }

  /** Resolves when the workspace is no longer mounted. */
  async untilUnmounted(): Promise<void> {
    try {
      while ((await this.status()).mounted) {
        await this.#client.call('untilUnmounted', {}).catch((error: unknown) => {
          if (codeOf(error) !== 'SERVER_UNAVAILABLE') throw error;
        });
      }
    } catch (error) {
      if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    }
  }

  async checkpoint({
    name,
    message,
    metadata,
    pin,
  }: Options.CheckpointOptions = {}): Promise<Types.CheckpointInfo> {
    return withMetadata(
      await this.#client.call('checkpoint', { name, message, metadata: toJson(metadata), pin }),
    );
  }

  /** Takes the whole tree back. Unsaved work is first saved as a checkpoint. */
  rollback(
    target: Options.RollbackTarget,
    { touch }: Options.RollbackOptions = {},
  ): Promise<Types.RollbackResult> {
    return this.#client.call('rollback', { target, touch });
  }

  previewRollback(target: Options.RollbackTarget): Promise<Types.RollbackPreview> {
    return this.#client.call('previewRollback', { target });
  }

  /** Oldest first. */
  async list(): Promise<Types.ListedCheckpoint[]> {
    return (await this.#client.call('list', {})).map(withMetadata);
  }

  /** A workspace whose store cannot be opened still has a status, which says why. */
  status(): Promise<Types.WorkspaceStatus> {
    const { folder } = this.#client;
    return this.#client.call('status', {}).catch((error: unknown) =>
      promised(() => {
        const { message, hint } = toEpochfsError(error);
        return {
          ...restingStatus({ folder, record: folder.read() }),
          problem: hint ? `${message}; ${hint}` : message,
        };
      }),
    );
  }

  /** What changed from one REF to another. `to` defaults to the live tree, which either may name as `live`. */
  diff(from: string, to?: string): Promise<Types.Change[]> {
    return this.#client.call('diff', { from, to });
  }

  /** A pinned checkpoint needs `force`. */
  async delete(ref: string, { force }: { force?: boolean } = {}): Promise<Types.CheckpointInfo> {
    return withMetadata(await this.#client.call('delete', { ref, force }));
  }

  /** Checks the store. Damage does not reject: the result lists it, even if the store does not open. */
  fsck(options: maintenance.FsckOptions = {}): Promise<Maintenance.FsckResult> {
    return maintenance.fsck(this.#client, options);
  }

  /** Closes the connection. The mount stays. */
  close(): Promise<void> {
    return this.#client.close();
  }

  /** A first mount that failed, or an unmount with `forget`, has removed the record. */
  async #registerAgain(): Promise<void> {
    const { path } = this.#client.folder;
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

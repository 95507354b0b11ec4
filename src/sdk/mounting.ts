/** The client's part of mounting and unmounting. */
import { existsSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import type { MountResult, UnmountResult } from '../api/results/index.js';
import { currentDirectory } from '../home/paths.js';
import { Registry } from '../home/registry.js';
import { codeOf, tolerating } from '../system/errors.js';
import { isWithin } from '../system/mounts.js';
import { type Client, withCallerExempt } from './client.js';
import type { MountOptions, UnmountOptions } from './options.js';
import { ensuredPlace } from './places.js';
import { restart } from './restart.js';
import { status } from './status.js';

/** A process keeps the directory that it stood in before a mount or unmount, so this one steps in again. */
export async function reentering<T>({ place }: Client, action: () => Promise<T>): Promise<T> {
  const cwd = currentDirectory();
  try {
    return await action();
  } finally {
    if (isMainThread && isWithin(place.path, cwd))
      tolerating(['ENOENT', 'ENOTDIR', 'ENOTCONN', 'EACCES'], () => process.chdir(cwd));
  }
}

export function mount(client: Client, { onProgress, ...options }: MountOptions): Promise<MountResult> {
  const { folder, path } = client.place;
  return reentering(client, async () => {
    // A first mount that failed, or an unmount with `forget`, has removed the record.
    if (!existsSync(folder.path))
      await client.close().then(() => ensuredPlace(new Registry(folder.home), path));
    // A server that has outlived its keeper is replaced by one that has a keeper.
    if (folder.server() && folder.keeper() === undefined)
      await restart(client, { force: options.force, exempt: options.exempt });
    return client.call('mount', withCallerExempt(options), onProgress);
  });
}

export function unmount(client: Client, options: UnmountOptions): Promise<UnmountResult> {
  return reentering(client, () => client.call('unmount', withCallerExempt(options)));
}

export async function untilUnmounted(client: Client): Promise<void> {
  try {
    while ((await status(client)).mounted) {
      await client.call('untilUnmounted', {}).catch((error: unknown) => {
        if (codeOf(error) !== 'SERVER_UNAVAILABLE') throw error;
      });
    }
  } catch (error) {
    if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
  }
}

/** The client's part of mounting and unmounting. */
import { existsSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import type { MountResult, UnmountResult } from '../api/results/index.js';
import { hasOriginals, readLabel } from '../home/originals.js';
import { currentDirectory } from '../home/paths.js';
import { Registry } from '../home/registry.js';
import { codeOf, EpochfsError, sentenceOf, tolerating } from '../system/errors.js';
import { groupLockOut } from '../system/lock-out.js';
import { epochfsMountAt, isWithin } from '../system/mounts.js';
import { type Client, withCallerExempt } from './client.js';
import type { MountOptions, UnmountOptions } from './options.js';
import { ensuredPlace } from './places.js';
import { promised } from './promised.js';
import { restart } from './restart.js';
import { status } from './status.js';

/** A process keeps the directory that it stood in before a mount or unmount, so this one steps in again. */
export async function reentering<T>(path: string, action: () => Promise<T>): Promise<T> {
  const cwd = currentDirectory();
  try {
    return await action();
  } finally {
    if (isMainThread && isWithin(path, cwd))
      tolerating(['ENOENT', 'ENOTDIR', 'ENOTCONN', 'EACCES'], () => process.chdir(cwd));
  }
}

/** Like any first mount that fails, a refusal leaves no workspace behind. */
async function checkFirstMount(client: Client): Promise<void> {
  const refusal = await (await import('./surroundings/git.js')).subdirectoryRefusal(client.place.path);
  if (!refusal) return;
  await client.call('unmount', { forget: true });
  throw refusal;
}

/** A server that was started in a fork's namespace would mount only there, and leave a note for everyone else. */
function checkIsOutsideForks({ place }: Client): void {
  if (epochfsMountAt(place.path) || place.folder.keeper() !== undefined) return;
  const places = new Registry(place.folder.home).places();
  if (places.some(({ path, record, branch }) => path === record.path && branch !== undefined))
    throw new EpochfsError(
      'MOUNT_FAILED',
      `cannot mount ${place.path} from a command that runs in a fork`,
      'mount it from outside',
    );
}

/** Lets the server outlive this process's terminal or service. */
export async function detachServer({ place }: Client): Promise<void> {
  await (await import('../home/scope.js')).moveToOwnScope(place.folder);
}

async function withAdvice({ place }: Client, result: MountResult, isFirst: boolean): Promise<MountResult> {
  const { backupFinding, findingsFor } = await import('./surroundings/index.js');
  const findings = (await findingsFor(place)).map(([, finding]) => finding);
  const [harmless, others] = [
    findings.filter((one) => one.harmless),
    findings.filter((one) => !one.harmless),
  ];
  return {
    ...result,
    warnings: [...result.warnings, ...others.map(sentenceOf)],
    notes: isFirst ? [backupFinding(place), ...harmless].map(sentenceOf) : [],
  };
}

export function mount(client: Client, given: MountOptions): Promise<MountResult> {
  const { onProgress, allowSubdirectory, ...options } = given;
  const { folder, path } = client.place;
  return reentering(path, async () => {
    // A first mount that failed, or an unmount with `forget`, has removed the record.
    if (!existsSync(folder.path))
      await client.close().then(() => ensuredPlace(new Registry(folder.home), path));
    checkIsOutsideForks(client);
    const isFirst = folder.readOrGuess().phase === 'importing';
    if (isFirst && !options.force && !allowSubdirectory) await checkFirstMount(client);
    // A server that has outlived its keeper is replaced by one that has a keeper.
    if (folder.server() && folder.keeper() === undefined)
      await restart(client, { force: options.force, exempt: options.exempt });
    const result = await client.call('mount', withCallerExempt(options), onProgress);
    await detachServer(client);
    const lockOut = groupLockOut(path);
    if (lockOut) result.warnings.push(sentenceOf(lockOut));
    return result.alreadyMounted ? result : withAdvice(client, result, isFirst);
  });
}

export function unmount(client: Client, options: UnmountOptions): Promise<UnmountResult> {
  const { folder, path, branch } = client.place;
  const input = withCallerExempt(options);
  const withoutStore = async (): Promise<UnmountResult> => {
    const { rescue } = await import('./rescue.js');
    await client.close();
    return promised(() => rescue(path, existsSync(folder.path) ? folder : undefined, input));
  };
  return reentering(path, async () => {
    if (branch === undefined && hasLostStore(client)) return withoutStore();
    if (branch === undefined && isCoveredUnawares(client)) {
      const rescued = await (await import('./rescue.js')).rescue(path, undefined, input);
      return { ...rescued, forgotten: (await client.call('unmount', input)).forgotten };
    }
    return client.call('unmount', input).catch((error: EpochfsError) => {
      if (branch !== undefined || error.code !== 'STORE_DAMAGED' || folder.server() || !isCovered(path))
        throw error;
      if (options.force) return withoutStore();
      throw new EpochfsError(
        error.code,
        error.message,
        `${error.hint}; or add --force to put the originals back as they are`,
      );
    });
  });
}

function isCovered(path: string): boolean {
  return epochfsMountAt(path) !== undefined || hasOriginals(path);
}

/** As when the store comes from a backup that was made while the directory was plain. */
function isCoveredUnawares({ place: { folder, path } }: Client): boolean {
  return !epochfsMountAt(path) && readLabel(path) !== undefined && folder.readOrGuess().phase === 'plain';
}

function hasLostStore({ place: { folder, path } }: Client): boolean {
  if (!folder.isStoreGone()) return false;
  return existsSync(folder.path)
    ? ['covered', 'moving'].includes(folder.readOrGuess().phase)
    : isCovered(path);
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

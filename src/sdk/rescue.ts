/** Unmounting a directory whose store is gone, or does not open. */
import { fork } from 'node:child_process';
import fs from 'node:fs';
import { basename, dirname } from 'node:path';
import type { UnmountResult } from '../api/results/index.js';
import { fromFailure } from '../api/wire.js';
import type { Rescue, Rescued } from '../home/keeper-link.js';
import { requireNoOtherServer } from '../home/location.js';
import { marksOf } from '../home/moves.js';
import { hasOriginals } from '../home/originals.js';
import { canonical } from '../home/paths.js';
import { Folder } from '../home/folder.js';
import type { Registry } from '../home/registry.js';
import { EpochfsError, type Finding, tolerating } from '../system/errors.js';
import { epochfsMountAt, FILESYSTEM_TYPE, mountTable } from '../system/mounts.js';
import { packagePath } from '../system/package.js';
import { allPids, type Daemon, daemonAt } from '../system/processes.js';
import type { UnmountOptions } from './options.js';

/** The keepers and servers that run on without a store. */
function orphans(): Daemon[] {
  return allPids()
    .flatMap((pid) => daemonAt(pid) ?? [])
    .filter(({ folder }) => tolerating(['EACCES'], () => new Folder(folder).isStoreGone()));
}

/** The mounts of the workspaces that this state directory has lost. */
export function orphanedMounts(registry: Registry): { id: string; path: string }[] {
  const home = canonical(registry.home);
  const lost = orphans().filter(({ folder }) => new Folder(folder).home === home && !fs.existsSync(folder));
  return mountTable(FILESYSTEM_TYPE)
    .filter(({ source }) => lost.some(({ folder }) => basename(folder) === source))
    .map(({ source, path }) => ({ id: source, path }));
}

export function lostStoreFinding(registry: Registry): Finding | undefined {
  const paths = orphanedMounts(registry).map(({ path }) => path);
  if (paths.length === 0) return undefined;
  return {
    cause: `the store of ${paths.join(', ')} is gone from ${registry.home}`,
    fix: 'run `epochfs unmount --all`, which gets the files back',
  };
}

/** The directory, at or above this canonical path, that is mounted or has its files set aside. */
export function coveredAround(path: string): string | undefined {
  if (epochfsMountAt(path) ?? hasOriginals(path)) return path;
  return path === '/' ? undefined : coveredAround(dirname(path));
}

function daemonsToEnd(path: string, folder: Folder | undefined): number[] {
  const mount = epochfsMountAt(path);
  const isOurs = (daemon: Daemon): boolean =>
    folder ? daemon.folder === canonical(folder.path) : basename(daemon.folder) === mount?.source;
  const pids = orphans().flatMap((daemon) => (isOurs(daemon) ? daemon.pid : []));
  if (!mount || pids.length > 0 || folder) return pids;
  if (!tolerating(['ENOTCONN', 'ECONNABORTED'], () => fs.statfsSync(path))) return [];
  throw new EpochfsError('INVALID_PATH', `${path} is mounted from another store`, 'set EPOCHFS_HOME to that');
}

/** A fork has no originals, so ending the server ends the last copy of its files. */
function requireNoForks(path: string): void {
  const source = epochfsMountAt(path)?.source;
  const paths = mountTable(FILESYSTEM_TYPE).flatMap((mount) => (mount.source === source ? mount.path : []));
  if (paths.length < 2) return;
  throw new EpochfsError(
    'STORE_DAMAGED',
    `the store is gone, so the forks among ${paths.join(', ')} are lost when any of these is unmounted`,
    'copy out what you need while they can still be read, then add --force',
  );
}

function runRescue(request: Rescue): Promise<UnmountResult> {
  const program = packagePath('dist/server/process/rescue.js');
  const child = fork(program, [JSON.stringify(request)], {
    cwd: '/',
    execArgv: [],
    stdio: 'ignore',
    detached: true,
  });
  return new Promise((resolve, reject) => {
    child.on('message', (answer: Rescued) =>
      'result' in answer ? resolve(answer.result) : reject(fromFailure(answer.failure)),
    );
    child.on('error', reject).on('disconnect', () => {
      reject(new EpochfsError('SERVER_UNAVAILABLE', 'the unmount was interrupted', 'run it again'));
    });
  });
}

/** Puts the originals back as they are. The workspace's `folder`, if there still is one, then says that the directory is plain. */
export async function rescue(
  path: string,
  folder: Folder | undefined,
  { force = false, forget = false, exempt = [] }: UnmountOptions,
): Promise<UnmountResult> {
  if (folder) requireNoOtherServer(path, folder);
  const record = folder?.readOrGuess();
  const daemons = daemonsToEnd(path, folder);
  if (daemons.length > 0 && !force) requireNoForks(path);
  const isMoving = record?.phase === 'moving';
  const result = await runRescue({ path, folder: folder?.path, isMoving, daemons, force, exempt });
  if (!folder || !record) return result;
  const forks = folder.isStoreGone() ? [] : record.forks;
  if (forget) folder.remove();
  else folder.write({ ...record, path, phase: 'plain', remount: undefined, forks, marks: marksOf(path) });
  folder.setProblem(undefined);
  return { ...result, forgotten: forget };
}

/** Where a command that epochfs starts finds the project. In a fork, that is at the origin's path too. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { EpochfsError, sentenceOf, tolerating } from '../system/errors.js';
import { epochfsMountAt, procDevice } from '../system/mounts.js';
import { isRoot } from '../system/processes.js';
import type { Client } from './client.js';
import { Namespace, namespaceFinding } from './namespace.js';

export interface Stage {
  /** The workspace's path if the command finds its files there, and otherwise the fork's. */
  root: string;
  /** Set if a command in a fork still reaches the origin by its path, although it should not. */
  warning?: string;
  /** The words that run a command there. */
  wrap(command: string[], cwd: string): string[];
  close(): void;
}

export function plainStage(root: string, warning?: string): Stage {
  return { root, warning, wrap: (command) => command, close: () => {} };
}

/** Beside the workspace if that may be, so that `../library` means the same in the fork. */
export function newForkPath(root: string, prefix: string): string {
  const mayWrite = tolerating(
    ['EACCES', 'EROFS', 'EPERM'],
    () => fs.accessSync(dirname(root), fs.constants.W_OK) ?? true,
  );
  return join(
    mayWrite ? dirname(root) : fs.realpathSync(tmpdir()),
    `${prefix}-${randomBytes(4).toString('hex')}`,
  );
}

/** A fork's own path, then those that it came from, ending with the workspace's. */
export function rootsOf({ place }: Client): string[] {
  const { path, forks = [] } = place.folder.read();
  const from = (branch: number | undefined): string[] => {
    const fork = forks.find((one) => one.branch === branch);
    return fork ? [fork.path, ...from(fork.origin)] : [path];
  };
  return from(place.branch);
}

/** Within a command that has such a namespace, a newer mount shows only where the machine shares its mounts. */
function outOfSight(fork: string): EpochfsError {
  return new EpochfsError(
    'NOT_MOUNTED',
    `${fork} is not mounted where this command can see it`,
    'run it outside the sandbox or `epochfs run`, or have root run `mount --make-rshared /`',
  );
}

export async function stageFor(client: Client): Promise<Stage> {
  const [fork, ...origins] = rootsOf(client) as [string, ...string[]];
  if (origins.length === 0) return plainStage(fork);
  const mount = epochfsMountAt(fork);
  // If it is not mounted at all, beginning the turn says so.
  if (!mount && !(await client.call('status', {})).mounted) return plainStage(fork);
  if (!mount && !isRoot()) throw outOfSight(fork);
  const isBound = (path: string): boolean => {
    const over = epochfsMountAt(path);
    return !!mount && !!over && procDevice(over) === procDevice(mount);
  };
  const root = fs.existsSync(origins.at(-1)!) ? origins.at(-1)! : fork;
  if (origins.every(isBound)) return plainStage(root);
  try {
    const namespace = await Namespace.create(
      fork,
      origins,
      mount ? undefined : client.place.folder.server()?.pid,
    );
    return { root, wrap: (command, cwd) => namespace.wrap(command, cwd), close: () => namespace.close() };
  } catch (error) {
    if (!mount) throw outOfSight(fork);
    return plainStage(fork, sentenceOf(namespaceFinding(error)));
  }
}

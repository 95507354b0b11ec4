/** A server outlives an upgrade of the package, and would misread the new clients. So the first of them replaces it. */
import fs from 'node:fs';
import { PROTOCOL } from '../api/wire.js';
import { Connection, explained } from '../home/connection.js';
import { SERVER_PROGRAM } from '../home/keeper-link.js';
import type { Folder } from '../home/folder.js';
import type { Place } from '../home/registry.js';
import { requireWholeAddon } from '../system/addon.js';
import { codeOf, EpochfsError, tolerating } from '../system/errors.js';
import { UNREADABLE } from '../system/processes.js';
import { whileTrue } from '../system/tasks.js';

/** A keeper starts each server from where it was itself installed. */
function isOfThisInstallation(pid: number): boolean {
  const words = tolerating(UNREADABLE, () => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0'));
  return words?.includes(SERVER_PROGRAM) ?? true;
}

/** A running server has its addon in memory, but its successor would not start without the file. */
export function checkIsReplaceable(pid: number): void {
  if (isOfThisInstallation(pid)) requireWholeAddon();
}

function otherRelease(pid: number | undefined, which: 'an earlier' | 'a later'): EpochfsError {
  return new EpochfsError(
    'SERVER_UNAVAILABLE',
    `the server (pid ${pid}) is of ${which} release of epochfs than this program`,
    which === 'a later'
      ? 'start this program again, or upgrade its epochfs'
      : 'upgrade the installation that mounted the workspace, or unmount with that one',
  );
}

/** Does nothing if the server is current. Without `force`, it is refused where programs would get errors. */
export async function replaceIfEarlier(folder: Folder, force?: boolean): Promise<void> {
  const connection = await Connection.open(folder);
  const pid = folder.server()?.pid;
  try {
    if (connection.protocol >= PROTOCOL || pid === undefined) return;
    if (!isOfThisInstallation(pid)) throw otherRelease(pid, 'an earlier');
    requireWholeAddon();
    await connection.call('restart', { force });
  } catch (error) {
    if (codeOf(error) === 'BUSY') {
      const message = `the server must be replaced after the upgrade, but ${(error as Error).message}`;
      throw new EpochfsError('BUSY', message, 'leave the directory, or run `epochfs restart --force`');
    }
    // Another client may be replacing it too.
    if (codeOf(error) !== 'SERVER_UNAVAILABLE' || !isOfThisInstallation(pid!)) throw explained(error);
  } finally {
    connection.close();
  }
  await whileTrue(() => folder.server()?.pid === pid);
}

/** Connects to a server that speaks this client's protocol. */
export async function connect({ folder, branch }: Pick<Place, 'folder' | 'branch'>): Promise<Connection> {
  for (let replaced = false; ; replaced = true) {
    const connection = await Connection.open(folder, branch);
    if (connection.protocol === PROTOCOL) return connection;
    connection.close();
    const isLater = connection.protocol > PROTOCOL;
    if (isLater || replaced) throw otherRelease(folder.server()?.pid, isLater ? 'a later' : 'an earlier');
    await replaceIfEarlier(folder);
  }
}

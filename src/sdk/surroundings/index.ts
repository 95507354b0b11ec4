/** What a mount changes for the programs around it. */
import type { Place } from '../../home/registry.js';
import { cgroupFinding } from '../../home/scope.js';
import type { Finding } from '../../system/errors.js';
import { gitEnvironment, gitFinding } from './git.js';
import { pnpmEnvironment, pnpmFinding } from './pnpm.js';

/** For a workspace that is mounted, each with the name of what it concerns. */
export async function findingsFor({
  folder,
  path,
}: Pick<Place, 'folder' | 'path'>): Promise<[string, Finding][]> {
  const all = { git: await gitFinding(path), pnpm: await pnpmFinding(path), systemd: cgroupFinding(folder) };
  return Object.entries(all).filter((entry): entry is [string, Finding] => entry[1] !== undefined);
}

/** The variables with which programs work in the mount as they did in the plain directory. */
export async function environmentFor(path: string): Promise<NodeJS.ProcessEnv> {
  return { ...gitEnvironment(path), ...(await pnpmEnvironment(path)) };
}

export function backupFinding({ folder }: Pick<Place, 'folder'>): Finding {
  return {
    cause: 'a backup that runs as root or stays on one filesystem skips the mount',
    fix: `back up ${folder.home}, which holds the files and their history`,
    harmless: true,
  };
}

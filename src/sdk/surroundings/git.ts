/** Git looks for its repository upwards, and stops at the edge of a filesystem. A mount is such an edge. */
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { checkContent, checkPlace } from '../../home/paths.js';
import type { Registry } from '../../home/registry.js';
import { EpochfsError, type Finding, tolerating } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';

const ACROSS = 'GIT_DISCOVERY_ACROSS_FILESYSTEM';
const TIMEOUT_MS = 30_000;

/** The top of the working tree that is or holds this directory. */
function repositoryOf(directory: string): string | undefined {
  const git = join(directory, '.git');
  // With the slash, only a directory exists.
  if (existsSync(`${git}/`) ? existsSync(`${git}/HEAD`) : existsSync(git)) return directory;
  return directory === '/' ? undefined : repositoryOf(dirname(directory));
}

/** The root of the repository around a directory, or else the directory, unless neither may be a workspace. */
export function projectAround(registry: Registry, directory: string): string | undefined {
  const mayBeMounted = (path: string): boolean | undefined =>
    tolerating(['INVALID_PATH'], () => (checkPlace(registry, path), checkContent(path), true));
  return [repositoryOf(directory) ?? directory, directory].find(mayBeMounted);
}

function repositoryAbove(directory: string): string | undefined {
  const root = repositoryOf(directory);
  return root === directory ? undefined : root;
}

/** The repository above, if it tracks anything here. A git that is missing or refuses it has nothing to lose. */
function trackerOf(directory: string): Promise<string | undefined> {
  const root = repositoryAbove(directory);
  if (!root) return Promise.resolve(undefined);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_')));
  const listing = ['ls-files', '--', relative(root, directory)];
  const args = ['-C', root, '-c', 'core.fsmonitor=', '--literal-pathspecs', ...listing];
  return new Promise((resolve) =>
    execFile('git', args, { cwd: '/', env, maxBuffer: 1, timeout: TIMEOUT_MS }, (_, listed) =>
      resolve(listed ? root : undefined),
    ),
  );
}

/** Why this directory should not be mounted by itself, if it should not. */
export async function subdirectoryRefusal(directory: string): Promise<EpochfsError | undefined> {
  const root = await trackerOf(directory);
  if (!root) return undefined;
  return new EpochfsError(
    'INVALID_PATH',
    `cannot mount ${directory}: it is part of the git repository ${root}, which git would no longer find from there`,
    `run \`epochfs mount ${shellQuote(root)}\`, or \`epochfs mount --force ${shellQuote(directory)}\` for only this part`,
  );
}

export async function gitFinding(directory: string): Promise<Finding | undefined> {
  const root = /^(1|true|yes|on)$/i.test(process.env[ACROSS] ?? '') ? undefined : await trackerOf(directory);
  if (!root) return undefined;
  return {
    cause: `from inside the mount, git does not find the repository ${root}`,
    fix: `run \`export ${ACROSS}=1\`, as \`epochfs run\` does for its command`,
  };
}

export function gitEnvironment(directory: string): NodeJS.ProcessEnv {
  return repositoryAbove(directory) ? { [ACROSS]: '1' } : {};
}

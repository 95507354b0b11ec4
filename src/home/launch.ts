import { type ChildProcess, spawn } from 'node:child_process';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fromFailure } from '../api/wire.js';
import { requireAddon } from '../system/addon.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { isWithin } from '../system/mounts.js';
import { type HeldMount, passedOn, type ToKeeper } from './keeper-link.js';
import { canonical } from './paths.js';
import type { Folder, WorkspaceRecord } from './folder.js';

/** A server that looked for a program inside its own mount would wait for itself. `npm run` makes such a PATH. */
function searchPath({ path, forks = [] }: WorkspaceRecord): string | undefined {
  const mounts = [path, ...forks.map((fork) => fork.path)];
  const leadsInside = (entry: string): boolean =>
    mounts.some((mount) => isWithin(mount, resolve(entry))) ||
    mounts.some((mount) => isWithin(mount, tolerating(['EACCES', 'ELOOP'], () => canonical(entry)) ?? mount));
  return process.env.PATH?.split(':')
    .filter((entry) => isAbsolute(entry) && !leadsInside(entry))
    .join(':');
}

/** `XDG_CONFIG_HOME` and git's variables say where the user's ignore rules are. AWS's let a server that starts again reach a remote. */
const KEPT_VARIABLES =
  /^(HOME|TZ|XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|AWS_.*|NODE_EXTRA_CA_CERTS|EPOCHFS_(?!PASSWORD).*)$/;

/** The server outlives its caller, so it gets only what it needs of the caller's environment. */
function environment(folder: Folder): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name));
  // With an arena for each thread, malloc would hold on to what each has freed. The CRC library's allocator would take a huge page.
  const tuning = { UV_THREADPOOL_SIZE: '8', MALLOC_ARENA_MAX: '2', MIMALLOC_ALLOW_THP: '0' };
  return { ...Object.fromEntries(kept), PATH: searchPath(folder.read()), ...tuning };
}

/** The keeper inherits the descriptors of `mounts`, if it replaces one that died. */
export function spawnKeeper(folder: Folder, mounts: HeldMount[]): ChildProcess {
  const stdio = ['ignore', 'ignore', 'ignore', 'ipc'] as const;
  const { descriptors, held } = passedOn(mounts, stdio.length);
  const program = fileURLToPath(new URL('../daemon/keeper.js', import.meta.url));
  const keeper = spawn(process.execPath, [program, canonical(folder.path), JSON.stringify(held)], {
    cwd: '/',
    env: environment(folder),
    detached: true,
    stdio: [...stdio, ...descriptors],
  });
  keeper.unref();
  return keeper;
}

/** Starts a keeper, and resolves when its server takes requests. */
export function launch(folder: Folder): Promise<void> {
  // The keeper needs it first of all, and could not say why it had stopped.
  requireAddon();
  const keeper = spawnKeeper(folder, []);
  return new Promise((resolve, reject) => {
    keeper.on('message', (message: ToKeeper) =>
      message.type === 'failed' ? reject(fromFailure(message.failure)) : resolve(),
    );
    keeper.on('error', reject).on('disconnect', () => {
      reject(
        new EpochfsError(
          'SERVER_UNAVAILABLE',
          'the server stopped while it was starting',
          `see ${folder.logPath}`,
        ),
      );
    });
  });
}

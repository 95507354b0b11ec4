import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { fromFailure } from '../protocol/wire.js';
import { EpochfsError } from '../system/errors.js';
import type { ToKeeper } from './keeper-link.js';
import type { Folder } from './registry.js';

/** The server outlives its caller, so it gets only what it needs of the caller's environment. */
function environment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => /^(PATH|HOME|TZ|EPOCHFS_.*)$/.test(name));
  return { ...Object.fromEntries(kept), UV_THREADPOOL_SIZE: '8' };
}

/** Starts a keeper, and resolves when its server takes requests. */
export function launch(folder: Folder): Promise<void> {
  const program = fileURLToPath(new URL('../daemon/keeper.js', import.meta.url));
  const keeper = spawn(process.execPath, [program, folder.path], {
    cwd: '/',
    env: environment(),
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  keeper.unref();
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

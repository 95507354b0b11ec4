import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { sh } from '../shell.js';
import type { Contender } from './contender.js';
import { filledDirectory } from './plain.js';

/** The kernel driver over a vfs that stores nothing. It starts empty, and its files can only be written to. */
export const floor: Contender = {
  name: 'floor',
  async open(home, fill) {
    const dir = await filledDirectory(home, fill);
    const program = join(import.meta.dirname, '../floor-server.js');
    const server = spawn(process.execPath, [program, dir], { stdio: ['ignore', 'pipe', 'inherit'] });
    const failed = once(server, 'exit').then(() => new Error('its server stopped'));
    const outcome = await Promise.race([once(server.stdout, 'data'), failed]);
    if (outcome instanceof Error) throw outcome;
    return { contender: 'floor', dir, storage: dir, close: () => sh('fusermount3 -uz "$1"', dir) };
  },
};

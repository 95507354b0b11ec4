import { join } from 'node:path';
import { sh } from '../shell.js';
import type { Contender } from './contender.js';
import { filledDirectory } from './plain.js';

/** A FUSE pass-through in C, with its default options but for one that needs root. */
export const bindfs: Contender = {
  name: 'bindfs',
  async open(home, fill) {
    const storage = await filledDirectory(home, fill);
    const dir = join(home, 'mount');
    await sh('mkdir "$2"; bindfs --no-allow-other "$1" "$2"', storage, dir);
    return { contender: 'bindfs', dir, storage, close: () => sh('fusermount3 -uz "$1"', dir) };
  },
};

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Contender, Fill } from './contender.js';

export async function filledDirectory(home: string, fill: Fill): Promise<string> {
  const dir = join(home, 'tree');
  await mkdir(dir);
  await fill(dir);
  return dir;
}

/** A plain directory on the filesystem that holds the scratch directory. */
export const ext4: Contender = {
  name: 'ext4',
  async open(home, fill) {
    const dir = await filledDirectory(home, fill);
    return { contender: 'ext4', dir, storage: dir, close: () => Promise.resolve() };
  },
};

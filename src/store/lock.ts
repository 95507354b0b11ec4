import fs from 'node:fs';
import { join } from 'node:path';
import { requireAddon } from '../system/addon.js';
import { EpochfsError } from '../system/errors.js';

export function storeLocked(): EpochfsError {
  return new EpochfsError('STORE_LOCKED', 'another process has the store open', 'wait for it to finish');
}

/** Returns the function that unlocks it. LevelDB's own lock would not cover the time in which the index is replaced. */
export function lockStore(directory: string): () => void {
  fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
  const fd = fs.openSync(join(directory, 'lock'), 'a', 0o600);
  if (requireAddon().lockFile(fd) === 0) return () => fs.closeSync(fd);
  fs.closeSync(fd);
  throw storeLocked();
}

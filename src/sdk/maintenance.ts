import type { FsckResult } from '../protocol/maintenance.js';
import { codeOf, messageOf } from '../system/errors.js';
import type { Client } from './client.js';

export interface FsckOptions {
  /** Also verify the checksums of all file data. */
  deep?: boolean;
  /** Mend what can be mended. Nothing readable is discarded. */
  repair?: boolean;
}

function doesNotOpen(error: unknown): FsckResult {
  if (codeOf(error) !== 'STORE_DAMAGED') throw error;
  return {
    ok: false,
    problems: [{ kind: 'index', message: messageOf(error), paths: ['.'], checkpoints: [], live: true }],
    omitted: 0,
    warnings: [],
    checked: { checkpoints: 0, inodeVersions: 0, bytes: 0 },
    repaired: [],
  };
}

export function fsck(client: Client, { deep }: FsckOptions): Promise<FsckResult> {
  return client.call('fsck', { deep }).catch(doesNotOpen);
}

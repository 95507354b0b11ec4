/** What the server does for `fsck`. */
import { freeze } from '../history/checkpoint.js';
import type { FsckResult } from '../protocol/maintenance.js';
import type { Params } from '../protocol/requests.js';
import { checkStore } from '../store/fsck/check.js';
import type { Call } from './call.js';

export async function fsck({ workspace }: Call, { deep }: Params<'fsck'>): Promise<FsckResult> {
  const { store } = workspace;
  const report = await checkStore(store, {
    deep,
    freeze: (branch) => freeze(workspace.mountOf(branch.id).live),
  });
  return { ...report, repaired: [] };
}

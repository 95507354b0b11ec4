import type { Folder } from '../home/folder.js';
import { type CheckOptions, repairStore } from '../store/index.js';
import { codeOf } from '../system/errors.js';
import { dropCaches } from '../vfs/drop-caches.js';
import type { ServedWorkspace } from './workspace.js';

/** What this server did before it opened the store, until a client has heard of it. */
const restored: string[] = [];

/** An index can be replaced only while it is closed, so a client leaves a note for the next server. */
export async function restoreIfAsked(folder: Folder): Promise<void> {
  if (!folder.wantsRepair()) return;
  folder.setKeeper(process.ppid);
  try {
    restored.push(...(await repairStore(folder.storePath)));
    folder.askForRepair(false);
  } catch (error) {
    if (codeOf(error) !== 'STORE_LOCKED') folder.askForRepair(false);
    throw error;
  }
}

/** The kernel may have been told what the damaged store said. */
export async function dropCachesIfRepaired({ store, mounts }: ServedWorkspace): Promise<void> {
  if (restored.length + store.upkeep.repairs.length > 0 || store.upkeep.hasLosses)
    for (const { live } of mounts) await dropCaches(live);
}

/** Returns what was done, with the files that each accepted loss affects. */
export async function mend(workspace: ServedWorkspace, options: CheckOptions): Promise<string[]> {
  const { store, queue } = workspace;
  const done = [...restored.splice(0), ...store.upkeep.repairs.splice(0)];
  if (store.upkeep.hasLosses)
    done.push(...(await queue.run(() => acceptLosses(workspace, options), options.requester)));
  // Not in the queue: this waits for a purge to end, which waits for the queue.
  if (await store.upkeep.mendManifest(options.requester)) done.push('wrote a new manifest');
  return done;
}

async function acceptLosses({ store, mounts }: ServedWorkspace, options: CheckOptions): Promise<string[]> {
  const { problems } = await store.upkeep.check(options);
  options.requester?.commit();
  const done = await store.upkeep.acceptLosses();
  for (const { live } of mounts) await dropCaches(live);
  for (const { message, paths } of problems.filter(({ kind }) => kind === 'loss'))
    done.push(`accepted that ${message}${paths.length > 0 ? `; check ${paths.join(', ')}` : ''}`);
  return done;
}

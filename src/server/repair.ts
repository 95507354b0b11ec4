import type { Folder } from '../home/registry.js';
import { type CheckOptions, LOST_AND_FOUND, repairStore, ROOT } from '../store/index.js';
import { codeOf } from '../system/errors.js';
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

/** Returns what was done, with the files that each accepted loss affects. */
export async function mend({ store, mounts }: ServedWorkspace, options: CheckOptions): Promise<string[]> {
  const done = restored.splice(0);
  if (!store.upkeep.hasLosses) return done;
  const { problems } = await store.upkeep.check(options);
  done.push(...(await store.upkeep.acceptLosses()));
  for (const { head, caches } of mounts.map(({ live }) => live)) {
    const found = head.resolve(LOST_AND_FOUND);
    if (found)
      await caches.invalidate([{ link: [ROOT, LOST_AND_FOUND], moved: true }], [ROOT], [ROOT, found]);
  }
  for (const { message, paths } of problems.filter(({ kind }) => kind === 'loss'))
    done.push(`accepted that ${message}${paths.length > 0 ? `; check ${paths.join(', ')}` : ''}`);
  return done;
}

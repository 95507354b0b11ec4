/** The repairs that an open store takes. */
import { constants } from 'node:fs';
import { breathe } from '../../system/tasks.js';
import { NO_ORIGIN, type Store } from '../store.js';
import { type Branch, type Ino, isDirectory, ROOT } from '../types.js';
import { ifReadable } from './reading.js';

export const LOST_AND_FOUND = 'lost+found';

function lostAndFound(store: Store, branch: Branch): Ino | undefined {
  const head = store.view(branch.head);
  const root = head.inode(ROOT);
  const present = head.child(root, LOST_AND_FOUND);
  if (present !== undefined) return isDirectory(head.inode(present)) ? present : undefined;
  const [ino, mode] = [store.nextIno(), constants.S_IFDIR | 0o700];
  store.edit(branch, NO_ORIGIN, [['create', ino, ROOT, LOST_AND_FOUND, mode, root.uid, root.gid, 0, '']]);
  return ino;
}

/** Gives a name to each file whose directory was lost, and returns how many there were. */
async function nameOrphans(store: Store, branch: Branch): Promise<number> {
  let named = 0;
  for await (const inos of store.state.inodes.ids()) {
    for (const ino of inos) {
      const orphaned =
        ino !== ROOT && ifReadable(() => store.view(branch.head).find(ino))?.links.length === 0;
      const directory = orphaned ? lostAndFound(store, branch) : undefined;
      if (directory) store.edit(branch, NO_ORIGIN, [['link', ino, directory, `#${ino}`]]);
      if (directory) named++;
      await breathe();
    }
  }
  return named;
}

/** Lets the files that lost a change be read as they are without it. Returns what it did. */
export async function mendStore(store: Store): Promise<string[]> {
  const done: string[] = [];
  const losses = [...store.state.losses.keys()];
  if (losses.length === 0) return done;
  for (const branch of store.state.branches.values()) {
    const named = await nameOrphans(store, branch);
    if (named > 0) done.push(`put the files whose directory was lost in ${LOST_AND_FOUND} (${named})`);
  }
  for (const key of losses) store.state.forgetLoss(key);
  await store.flusher.flush();
  return done;
}

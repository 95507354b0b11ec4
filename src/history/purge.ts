/** What a purge does to each mount. */
import {
  Edit,
  hasLink,
  type Ino,
  isDirectory,
  type Link,
  NO_SESSION,
  type PurgeTargets,
  type View,
} from '../store/index.js';
import { nodeIn } from '../vfs/control.js';
import type { Live } from '../vfs/live.js';
import type { StaleEntry } from '../vfs/types.js';
import { settle } from './apply/settle.js';

function unlinkTree(edit: Edit, view: View, top: Ino, link: Link): void {
  const names: [Ino, Link][] = [[top, link]];
  for (const [ino] of names) {
    const inode = view.inode(ino);
    for (const child of isDirectory(inode) ? view.entries(inode) : [])
      names.push([child.ino, [ino, child.name]]);
  }
  for (const [ino, name] of names.reverse()) edit.unlink(ino, ...name);
}

/** The one removal that takes no checkpoint first: that would keep what is to go. */
export async function removeFromLive(live: Live, { entries }: PurgeTargets): Promise<void> {
  await settle(live);
  await live.caches.flushMappedPages();
  const edit = new Edit();
  for (const [ino, link] of entries)
    if (hasLink(live.head.find(ino), link)) unlinkTree(edit, live.head, ino, link);
  if (edit.isEmpty) return;
  live.store.branches.apply(live.branch, edit, { session: NO_SESSION });
  await settle(live);
}

/** The control directory shows checkpoints as if they could never change, so the kernel must be told of a purge. */
export async function invalidatePurged(
  { store, caches }: Live,
  { entries, epochs, files }: PurgeTargets,
): Promise<void> {
  // A file that keeps another name has one link fewer.
  const survivors = files.filter((ino) => store.versionsOf(ino).length > 0);
  const inos = [...entries.map(([, [directory]]) => directory), ...survivors];
  for (const checkpoint of epochs.flatMap((epoch) => store.checkpoints.at(epoch) ?? [])) {
    const stale = entries.map(([, [directory, name]]): StaleEntry => ({
      link: [nodeIn(checkpoint, directory), name],
      moved: false,
    }));
    await caches.invalidate(
      stale,
      [],
      inos.map((ino) => nodeIn(checkpoint, ino)),
    );
  }
}

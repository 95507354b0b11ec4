import { CONTROL_NAME } from '../../api/names.js';
import { type Ino, isDirectory, isFile, type Link, linksMissingFrom, type View } from '../../store/index.js';
import { CONTROL } from '../../vfs/control.js';
import type { Echo } from '../../vfs/types.js';

/** Past this, watchers have long been told to look, and a queue of inotify events would overflow. */
const MAX_ECHOES = 10_000;

/** Whether a directory that has gone, or one above it that has too, has left its path to another. */
function isReplaced(before: View, after: View, directory: Ino): boolean {
  const [link] = before.inode(directory).links;
  const parent = after.find(link![0]);
  return parent ? after.child(parent, link![1]) !== undefined : isReplaced(before, after, link![0]);
}

/** No name leads to such a file any more, so it gets one in the control directory, which nobody watches. */
function echoOfOrphan(ino: Ino): Echo {
  return {
    kind: 'changed',
    link: [CONTROL, String(ino)],
    parentPath: CONTROL_NAME,
    type: 'file',
    former: ino,
  };
}

/**
 * What file watchers should hear of a switch of epoch. A directory that comes or goes is one event. A
 * watch keeps its inode in the kernel, so nothing is said of a directory that the kernel does not hold.
 */
export function echoesOf(before: View, after: View, changed: Ino[], held: Set<Ino>): Echo[] {
  const echoes = new Map<string, Echo>();
  const add = (kind: Echo['kind'], view: View, ino: Ino, link: Link): void => {
    const [directory] = link;
    const inode = view.inode(ino);
    if (!before.find(directory) || !after.find(directory)) {
      if (kind === 'removed' && isFile(inode) && held.has(ino) && isReplaced(before, after, directory))
        echoes.set(String(ino), echoOfOrphan(ino));
      return;
    }
    if (kind !== 'changed' && !held.has(directory)) return;
    const other = echoes.get(link.join('/'));
    const former = kind === 'removed' && !isDirectory(inode) && held.has(ino) ? ino : other?.former;
    const type = isDirectory(inode) ? 'directory' : isFile(inode) ? 'file' : 'other';
    echoes.set(link.join('/'), {
      kind: other ? 'changed' : kind,
      link,
      parentPath: after.pathOf(directory),
      type,
      former,
    });
  };
  for (const ino of changed) {
    if (echoes.size >= MAX_ECHOES) break;
    const [old, now] = [before.find(ino), after.find(ino)];
    const gained = linksMissingFrom(old?.links ?? [], now?.links ?? []);
    for (const link of linksMissingFrom(now?.links ?? [], old?.links ?? []))
      add('removed', before, ino, link);
    for (const link of gained) add('added', after, ino, link);
    for (const link of now && !isDirectory(now) ? linksMissingFrom(gained, now.links) : [])
      add('changed', after, ino, link);
  }
  return [...echoes.values()];
}

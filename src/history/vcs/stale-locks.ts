/**
 * A checkpoint can catch a command of version control with its lock files in place. That command will not come
 * back to remove them, so they would lock the repository for good. Both functions here can be repeated after a crash.
 */
import { constants } from 'node:fs';
import {
  Edit,
  hasLink,
  type Ino,
  isDirectory,
  isFile,
  type Link,
  ROOT,
  sameTime,
  type View,
} from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import type { Live } from '../../vfs/live.js';
import { Classifier } from '../classes.js';
import { Files } from './files.js';
import { GitDirectory } from './git-directory.js';
import { DIRECTORIES, LOCK_NAME } from './systems.js';
import { unlessUnreadable } from './unreadable.js';

/** A fork must not cost what its tree costs, so it looks for repositories in only so many directories and entries. */
const [SEARCHED_DIRECTORIES, SEARCHED_ENTRIES] = [200, 5000];
/** Where repositories keep their content, which is large and has no locks. */
const CONTENT =
  /^(?![^]*\/refs\/)[^]*\/(?:objects\/[\da-f]{2}|lfs|annex|rr-cache|store\/(?:data|dh)|pristine[^/]*|patches|op_store|index)$/;

function isLock(classifier: Classifier, view: View, ino: Ino, link: Link): boolean {
  const found = classifier.classifyAtOnce(view.pathOfLink(link), isDirectory(view.inode(ino)));
  return found.kind === 'vcs' && found.isLock;
}

/** Whether the live tree has the inode just as `origin` has it. */
function isUntouched({ head }: Live, origin: View, ino: Ino): boolean {
  const [now, then] = [head.find(ino), origin.find(ino)];
  return !!now && !!then && sameTime(now.ctime, then.ctime);
}

/** Adds to an edit the removal of a lock, which for Bazaar is a directory with a file in it. */
function remove(live: Live, edit: Edit, ino: Ino, link: Link): void {
  const inode = live.head.inode(ino);
  if (inode.subdirectories > 0) return;
  for (const child of isDirectory(inode) ? live.head.entries(inode) : [])
    remove(live, edit, child.ino, [ino, child.name]);
  edit.unlink(ino, ...link);
  live.forget(ino);
}

/** A command that holds the lock now will rename its own file into place, so that file stays, with its bytes. */
function settleLock(live: Live, former: View, ino: Ino, link: Link): void {
  const [edit, directory] = [new Edit(), former.find(link[0])];
  const held = directory && former.child(directory, link[1]);
  if (held !== ino) remove(live, edit, ino, link);
  else if (isFile(former.inode(ino))) edit.restore(ino, former.epoch, ino);
  const isReplaced =
    held !== undefined && !edit.isEmpty && !live.head.find(held) && !isDirectory(former.inode(held));
  if (isReplaced && !live.limbo.find(held)) edit.restore(held, former.epoch, held);
  if (isReplaced) edit.link(held, ...link);
  live.store.edit(live.branch, edit);
}

/** After a switch from `former` to `target`, in which `inos` differ: the live tree keeps no lock that it did not have. */
export function dropRevivedLocks(live: Live, former: View, target: View, inos: Ino[]): void {
  const classifier = new Classifier([target]);
  for (const ino of inos) {
    const link = target.find(ino)?.links.find(([, name]) => LOCK_NAME.test(name));
    if (!link || !isUntouched(live, target, ino) || !hasLink(live.head.find(ino), link)) continue;
    if (isLock(classifier, target, ino, link)) settleLock(live, former, ino, link);
  }
}

interface Entry {
  ino: Ino;
  link: Link;
  path: ByteString;
  isTree: boolean;
}

const TOP: Entry = { ino: ROOT, link: [ROOT, ''], path: '', isTree: true };

/** Of a directory's first entries, the directories and those that are named like locks. It reads none of their inodes. */
function entriesOf(view: View, directory: Entry, limit = Infinity): Entry[] {
  const found: Entry[] = [];
  view.list(view.inode(directory.ino), 0, (name, ino, type) => {
    const isTree = type << 12 === constants.S_IFDIR;
    if (isTree || LOCK_NAME.test(name))
      found.push({ ino, link: [directory.ino, name], path: joinPath(directory.path, name), isTree });
    return --limit > 0;
  });
  return found;
}

/**
 * The directories of version control, nearest to the root first, and those in which they were looked for. A submodule's
 * and a worktree's locks are inside the former.
 */
export function searchTop(view: View): { repositories: Entry[]; searched: Entry[] } {
  const files = new Files(view);
  const common = GitDirectory.of(files.root)?.common;
  const own = common && files.relative(common);
  const [found, queue] = [[] as Entry[], [TOP]];
  for (
    let n = 0, left = SEARCHED_ENTRIES;
    n < Math.min(queue.length, SEARCHED_DIRECTORIES) && left > 0;
    n++
  ) {
    const { size, subdirectories } = view.inode(queue[n]!.ino);
    if (subdirectories === 0) continue;
    for (const entry of entriesOf(view, queue[n]!, n === 0 ? Infinity : left).filter(
      ({ isTree }) => isTree,
    )) {
      const isVcs = DIRECTORIES.has(entry.link[1]) || entry.path === own;
      (isVcs ? found : queue).push(entry);
    }
    left -= size;
  }
  return { repositories: found, searched: queue.slice(0, SEARCHED_DIRECTORIES) };
}

/** Before a fork is mounted: it keeps no lock that it has from the state that it was made of. */
export function dropInheritedLocks(live: Live): void {
  const { head, store, branch } = live;
  const [classifier, base, edit] = [new Classifier([head]), store.view(branch.fork!.base), new Edit()];
  const queue = unlessUnreadable(() => searchTop(head).repositories) ?? [];
  for (const directory of queue) {
    for (const entry of unlessUnreadable(() => entriesOf(head, directory)) ?? []) {
      const { ino, link, path, isTree } = entry;
      const isStale =
        LOCK_NAME.test(link[1]) && isUntouched(live, base, ino) && isLock(classifier, head, ino, link);
      if (isStale) remove(live, edit, ino, link);
      else if (isTree && !CONTENT.test(path)) queue.push(entry);
    }
  }
  store.edit(branch, edit);
}

/**
 * A desktop keeps a trash at the top of each filesystem, and moves a deleted file to `.Trash-UID/files` there.
 * Here that is inside the project, where git would stage it. An ignore file also holds after an unmount.
 */
import { constants } from 'node:fs';
import { Edit, type Ino, ROOT } from '../store/index.js';
import type { Live } from './live.js';

const IGNORE_NAME = '.gitignore';
const IGNORE_ALL = Buffer.from('# Written by epochfs, so that git leaves the trash alone.\n*\n');

/** The trash whose `files` this directory is. */
function trashOf({ head }: Live, directory: Ino): Ino | undefined {
  const link = head.find(directory)?.links[0];
  if (link?.[1] !== 'files') return undefined;
  const above = head.inode(link[0]).links[0];
  return above?.[0] === ROOT && /^\.Trash-\d+$/.test(above[1]) ? link[0] : undefined;
}

/** Call it before something is moved into `directory`. The ignore file is no session's, so no undo takes it away. */
export function hideTrashFromGit(live: Live, directory: Ino): void {
  const trash = trashOf(live, directory);
  if (trash === undefined || live.head.child(live.head.inode(trash), IGNORE_NAME) !== undefined) return;
  const { store, branch, head, caches } = live;
  const { uid, gid } = head.inode(trash);
  const [ino, file] = [store.nextIno(), { mode: constants.S_IFREG | 0o644, uid, gid, rdev: 0, target: '' }];
  store.edit(branch, new Edit().create(ino, trash, IGNORE_NAME, file).write(ino, 0, IGNORE_ALL));
  caches
    .invalidate([{ link: [trash, IGNORE_NAME], moved: false }], [], [trash])
    .catch((err: unknown) => store.log.warn({ err }, "cannot announce the trash's ignore file"));
}

/** Leaves paths out of a fork. */
import { Edit, type Ino, isDirectory, isSymlink, type View } from '../../store/index.js';
import { type ByteString, directoryOf, isAtOrBelow, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { suggesting } from '../../system/nearest.js';
import type { Live } from '../../vfs/live.js';
import { nearestPath } from '../nearest-path.js';
import { type FileNode, Files } from '../vcs/files.js';
import { GitDirectory } from '../vcs/git-directory.js';
import { DIRECTORIES } from '../vcs/systems.js';
import { unlessUnreadable } from '../vcs/unreadable.js';

const UNLINKS_PER_EDIT = 1000;

export interface Hidden {
  paths: ByteString[];
  /** Those of them that were added, because they hold a copy of another. */
  repositories: ByteString[];
}

/** Where a path really is, and where it leads if it is a symbolic link. */
function placesOf(view: View, files: Files, path: ByteString): ByteString[] {
  const node = files.root.at(directoryOf(path))?.child(path.slice(path.lastIndexOf('/') + 1));
  const nodes = node && isSymlink(node.status) ? [node, files.root.at(path)] : [node];
  const places = nodes.flatMap((one) => (one && files.relative(one)) ?? []);
  if (path !== '' && places.length > 0 && !places.includes('')) return places;
  const isWhole = path === '' || places.length > 0;
  throw new EpochfsError(
    isWhole ? 'INVALID_PATH' : 'PATH_NOT_FOUND',
    `cannot hide ${toText(path) || '.'}: ${isWhole ? 'it is the whole tree' : 'the state that is forked has no such path'}`,
    suggesting(nearestPath(path, [view]), 'name a file or a directory in it'),
  );
}

/** Only git can be asked whether it has a file, so a repository of another system counts as having it. */
function repositoriesAt(files: Files, top: FileNode, path: ByteString, isTree: boolean): FileNode[] {
  const others = [...DIRECTORIES.keys()].flatMap((name) => (name === '.git' ? [] : (top.child(name) ?? [])));
  const git = GitDirectory.of(top);
  const isTracked = unlessUnreadable(() => git?.tracks(path, isTree) ?? false) ?? true;
  const own = isTracked ? [top.child('.git'), git?.common] : [];
  return [...others, ...own].filter((node): node is FileNode => !!node && !!files.relative(node));
}

function repositoriesWith(files: Files, path: ByteString): ByteString[] {
  const isTree = isDirectory(files.view.inode(files.view.resolve(path)!));
  const found: FileNode[] = [];
  for (let top = path; top !== '';) {
    top = directoryOf(top);
    found.push(
      ...repositoriesAt(files, files.root.at(top)!, path.slice(top.length && top.length + 1), isTree),
    );
  }
  return found.map((node) => files.relative(node)!).filter((repository) => !isAtOrBelow(repository, path));
}

/** What must go so that these paths cannot be read. `root` is where the view's files think that they lie. */
export function toHide(view: View, root: string, asked: ByteString[]): Hidden {
  const files = new Files(view, root);
  const paths = [...new Set(asked.flatMap((path) => placesOf(view, files, path)))];
  const holders = new Set(paths.flatMap((path) => repositoriesWith(files, path)));
  const repositories = [...holders].filter((path) => !paths.includes(path));
  return { paths: [...paths, ...repositories], repositories };
}

/** Removes the paths, all that is below them, and the other names of those files. */
export function hide({ store, branch, head }: Live, paths: readonly ByteString[]): void {
  for (const path of paths) {
    const top = head.resolve(path);
    const inos = new Set<Ino>(top === undefined ? [] : [top]);
    for (const ino of inos) {
      const inode = head.inode(ino);
      for (const child of isDirectory(inode) ? head.entries(inode) : []) inos.add(child.ino);
    }
    // Files first, then each directory after those in it.
    const isTree = (ino: Ino): number => Number(isDirectory(head.inode(ino)));
    const order = [...inos].reverse().sort((a, b) => isTree(a) - isTree(b));
    for (let at = 0; at < order.length; at += UNLINKS_PER_EDIT) {
      const edit = new Edit();
      for (const ino of order.slice(at, at + UNLINKS_PER_EDIT))
        for (const link of head.inode(ino).links) edit.unlink(ino, ...link);
      store.edit(branch, edit);
    }
  }
}

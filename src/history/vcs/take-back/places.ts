/** The git directories in one `.git`, each followed through the stretches of a step. */
import { posix } from 'node:path';
import type { View } from '../../../store/index.js';
import { type ByteString, directoryOf, joinPath, toText } from '../../../system/bytes.js';
import { type FileNode, Files } from '../files.js';
import { GitDirectory } from '../git-directory.js';

/** Whether only the step wrote a file, or others did too, or only they did. */
export type Author = 'own' | 'shared' | 'other';

export interface Stretch {
  before: View;
  after: View;
  authorOf(path: ByteString): Author;
}

/** One git directory at the ends of one stretch. */
export interface Passage {
  before: GitDirectory | undefined;
  after: GitDirectory;
  /** Who changed those of these files that changed. The paths start at the git directory. */
  authorOf(paths: ByteString[]): Author;
}

export interface Place {
  kind: 'repository' | 'submodule' | 'worktree';
  live: GitDirectory;
  /** From the workspace's root. */
  path: ByteString;
  /** The stretches that it outlasted, oldest first. */
  passages: Passage[];
  /** Whether the step removed it, and made another there. */
  isRemade: boolean;
  /** How people would name one of its refs or files. */
  nameOf(name: ByteString): string;
}

export function versionOf(git: GitDirectory | undefined, path: ByteString): string | undefined {
  return git?.node.fileAt(path)?.status.version;
}

function pathOf({ node }: GitDirectory): ByteString {
  return node.files.relative(node)!;
}

function passageOf(stretch: Stretch, before: GitDirectory | undefined, after: GitDirectory): Passage {
  const authorOf = (paths: ByteString[]): Author => {
    const changed = paths.filter((path) => versionOf(before, path) !== versionOf(after, path));
    const holderOf = (path: ByteString): GitDirectory => (versionOf(after, path) ? after : before!);
    const authors = new Set(changed.map((path) => stretch.authorOf(joinPath(pathOf(holderOf(path)), path))));
    return authors.size > 1 ? 'shared' : ([...authors][0] ?? 'other');
  };
  return { before, after, authorOf };
}

/** A repository may have been moved with the directory around it, so it is found by its inode first. */
function directoryIn(view: View, live: View, path: ByteString): GitDirectory | undefined {
  const ino = live.resolve(path);
  const then = ino !== undefined && view.find(ino) ? view.pathOf(ino) : path;
  return GitDirectory.at(new Files(view).root.at(then));
}

function childrenOf(directory: FileNode | undefined): FileNode[] {
  return directory?.names().flatMap((name) => directory.child(name) ?? []) ?? [];
}

/** A submodule's name may have slashes. */
function submodulesOf({ node }: GitDirectory): GitDirectory[] {
  const [found, pending] = [[] as GitDirectory[], childrenOf(node.child('modules'))];
  for (const candidate of pending) {
    const git = GitDirectory.at(candidate);
    if (git) found.push(git);
    else for (const child of childrenOf(candidate)) pending.push(child);
  }
  return found;
}

function worktreesOf({ node }: GitDirectory): GitDirectory[] {
  return childrenOf(node.child('worktrees')).flatMap((record) => GitDirectory.at(record) ?? []);
}

/** Where a repository's files are. */
function topOf(git: GitDirectory): ByteString {
  const [path, named] = [pathOf(git), git.setting('core.worktree')];
  return named && !posix.isAbsolute(named) ? posix.join(path, named).replace(/^\.$/, '') : directoryOf(path);
}

/** A linked worktree's refs are named as git names them from another. */
function namerOf(git: GitDirectory): Place['nameOf'] {
  const [top, record] = [
    topOf(git.main),
    git.main === git ? '' : `worktrees/${posix.basename(git.node.path)}/`,
  ];
  return (name) => toText(`${top && `${top}: `}${record}${name}`);
}

/** The repository at `root`, its submodules at any depth, and the linked worktrees of each. */
export function placesIn(root: ByteString, stretches: Stretch[], live: View): Place[] {
  const placeOf = (git: GitDirectory, kind: Place['kind']): Place => {
    const path = pathOf(git);
    const passages = stretches.flatMap((stretch) => {
      const after = directoryIn(stretch.after, live, path);
      return after ? passageOf(stretch, directoryIn(stretch.before, live, path), after) : [];
    });
    const isRemade = stretches.some(({ before, after }) => {
      const ino = before.resolve(path);
      return ino !== undefined && ino !== after.resolve(path) && !before.find(live.resolve(path)!);
    });
    return { kind, live: git, path, passages, isRemade, nameOf: namerOf(git) };
  };
  const top = GitDirectory.at(new Files(live).root.at(root));
  const places = top ? [placeOf(top, 'repository')] : [];
  for (const { live: git } of places) {
    for (const worktree of worktreesOf(git)) places.push(placeOf(worktree, 'worktree'));
    for (const submodule of submodulesOf(git)) places.push(placeOf(submodule, 'submodule'));
  }
  return places;
}

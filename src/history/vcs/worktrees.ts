/** A linked worktree may lie anywhere, but git's record of it lies in the repository, and goes back with that. */
import { posix } from 'node:path';
import type { WorktreeChanges } from '../../api/results/index.js';
import type { Ino, View } from '../../store/index.js';
import { type ByteString, directoryOf, fromText, toText } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { Files } from './files.js';
import { pathIn } from './git-directory.js';
import { unlessUnreadable } from './unreadable.js';

/** Where the worktree is, if the inode is the file of a record that says so. */
function worktreeNamedBy(view: View, ino: Ino, root: string): ByteString | undefined {
  if (view.find(ino)?.links[0]?.[1] !== 'gitdir') return undefined;
  const path = directoryOf(view.pathOf(ino));
  const record = /(?:^|\/)worktrees\/[^/]+$/.test(path) ? new Files(view).root.at(path) : undefined;
  const gitFile = record?.child('commondir') && pathIn(record.fileAt('gitdir'));
  return gitFile && posix.dirname(posix.resolve(fromText(root), path, gitFile));
}

/** `inos` are those that differ between the two states, and `root` is the path of the mount. */
export async function worktreeChanges(
  before: View,
  after: View,
  inos: Iterable<Ino>,
  root: string,
): Promise<WorktreeChanges> {
  const [known, restored] = [new Set<string>(), new Set<string>()];
  const note = (paths: Set<string>, view: View, ino: Ino): void => {
    const path = unlessUnreadable(() => worktreeNamedBy(view, ino, root));
    if (path) paths.add(toText(path));
  };
  for (const ino of inos) {
    note(known, before, ino);
    note(restored, after, ino);
    await breathe();
  }
  const only = (paths: Set<string>, others: Set<string>): string[] =>
    [...paths].filter((path) => !others.has(path)).sort();
  return { orphaned: only(known, restored), revived: only(restored, known) };
}

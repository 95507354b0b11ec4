/** Reads git's HEAD straight from an epoch: the server cannot run git inside its own mount. */
import type { GitHead, HeadMove } from '../../api/results/index.js';
import type { View } from '../../store/index.js';
import { toText } from '../../system/bytes.js';
import { Files } from './files.js';
import { GitDirectory } from './git-directory.js';
import { unlessUnreadable } from './unreadable.js';

function headOf(git: GitDirectory | undefined): GitHead | undefined {
  if (!git) return undefined;
  const [, ref] = /^ref: (?:refs\/heads\/)?([^]+)/.exec(git.refs.get('HEAD')?.value ?? '') ?? [];
  return { branch: ref === undefined ? null : toText(ref), commit: git.resolve('HEAD') ?? null };
}

/** Null unless the workspace's root is a repository whose git directory lies within the workspace. */
export function gitHead(view: View): GitHead | null {
  return unlessUnreadable(() => headOf(GitDirectory.of(new Files(view).root))) ?? null;
}

/** Null if HEAD is the same in both, or if there was no repository to begin with. */
export function headMove(before: View, after: View): HeadMove | null {
  const [from, to] = [gitHead(before), gitHead(after)];
  return !from || (from.branch === to?.branch && from.commit === to.commit) ? null : { from, to };
}

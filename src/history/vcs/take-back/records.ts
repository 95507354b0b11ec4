/** Takes back a linked worktree or a submodule that a step made. */
import { posix } from 'node:path';
import { type ByteString, directoryOf } from '../../../system/bytes.js';
import { GitDirectory } from '../git-directory.js';
import type { Findings } from './findings.js';
import type { Place } from './places.js';

/** Whether others have committed, staged or checked out anything there. */
function isUsedSince({ live, passages }: Place): boolean {
  const { after } = passages.at(-1)!;
  const isShared = passages.some(
    (passage) => passage.authorOf(passage.after.refs.filesOf('HEAD')) === 'shared',
  );
  const [now, then] = [live, after].map((git) => `${git.refs.get('HEAD')?.value} ${git.resolve('HEAD')}`);
  return isShared || now !== then || live.index.namesDifferingFrom(after.index).size > 0;
}

/**
 * Removes the `.git` file that leads to its record, if that is among `gitFiles`. A worktree's record goes too, but a
 * submodule's holds objects, and stays as it is. Says whether the step made it, and so nothing else is to be done.
 */
export function takeBackRecord(place: Place, gitFiles: ByteString[], findings: Findings): boolean {
  const {
    kind,
    live,
    path,
    passages: [first],
  } = place;
  if (kind === 'repository' || !first || first.before) return false;
  if (first.authorOf(['HEAD']) === 'other') return false;
  const label = place.nameOf('HEAD');
  findings.changed(label);
  if (isUsedSince(place)) findings.conflict(label);
  findings.needsLocks(place, ['index.lock', 'HEAD.lock']);
  for (const file of gitFiles.filter((file) => posix.basename(file) === '.git')) {
    const top = live.node.files.root.at(directoryOf(file));
    if (top && GitDirectory.of(top)?.node.path === live.node.path) findings.remove(place, file);
  }
  if (kind === 'worktree' && !live.node.child('modules')) findings.remove(place, path);
  return true;
}

/** A preview's stamp lets a later command insist on doing exactly what was shown. */
import { createHash } from 'node:crypto';
import { type Checkpoint, isDirectory, type View } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import type { PathChange } from '../diff/diff.js';
import { gitHead } from '../vcs/head.js';

/** Covers the target, git's HEAD, the paths, and both versions of each file that would be replaced. */
export function stampOf(changes: PathChange[], from: View, target: Checkpoint | undefined): string {
  const versions = changes.map(({ before, after }) => [
    before?.path,
    before && !isDirectory(before.inode) && before.inode.ctime,
    after?.path,
    after && !isDirectory(after.inode) && after.inode.ctime,
  ]);
  return createHash('sha256')
    .update(JSON.stringify([target?.epoch, gitHead(from), versions]))
    .digest('base64url');
}

export function previewOutdated(): EpochfsError {
  return new EpochfsError(
    'PREVIEW_OUTDATED',
    'the workspace has changed since the preview, so nothing was changed',
    'look at a new preview',
  );
}

/** Reads git's HEAD straight from an epoch: the server cannot run git inside its own mount. */
import { posix } from 'node:path';
import type { GitHead, HeadMove } from '../api/results/index.js';
import { isFile, type View } from '../store/index.js';
import { type ByteString, toText } from '../system/bytes.js';
import { tolerating } from '../system/errors.js';

const MAX_BYTES = 16 << 20;

function textAt(view: View, path: ByteString): ByteString | undefined {
  const ino = view.resolve(path);
  if (ino === undefined || !isFile(view.inode(ino))) return undefined;
  return tolerating(['STORE_DAMAGED'], () => view.content(ino, MAX_BYTES).toString('latin1').trim());
}

function commitOf(view: View, gitDirectory: ByteString, ref: ByteString): string | null {
  const loose = textAt(view, `${gitDirectory}/${ref}`);
  const packed = (): string | undefined =>
    textAt(view, `${gitDirectory}/packed-refs`)
      ?.split(/\r?\n/)
      .find((line) => line.endsWith(` ${ref}`));
  return /^[0-9a-f]{40,64}\b/.exec(loose ?? packed() ?? '')?.[0] ?? null;
}

/** Null unless the workspace's root is a repository whose git directory lies within the workspace. */
export function gitHead(view: View): GitHead | null {
  const gitDirectory = posix.normalize(/^gitdir: (.+)/.exec(textAt(view, '.git') ?? '')?.[1] ?? '.git');
  const head = posix.isAbsolute(gitDirectory) ? undefined : textAt(view, `${gitDirectory}/HEAD`);
  if (head === undefined) return null;
  const ref = /^ref: (.+)/.exec(head)?.[1];
  if (ref === undefined) return { branch: null, commit: commitOf(view, gitDirectory, 'HEAD') };
  return { branch: toText(ref.replace(/^refs\/heads\//, '')), commit: commitOf(view, gitDirectory, ref) };
}

/** Null if HEAD is the same in both, or if there was no repository to begin with. */
export function headMove(before: View, after: View): HeadMove | null {
  const [from, to] = [gitHead(before), gitHead(after)];
  return !from || (from.branch === to?.branch && from.commit === to.commit) ? null : { from, to };
}

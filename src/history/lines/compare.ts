import { isDirectory, isFile, isSymlink } from '../../store/types.js';
import { toBuffer } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { WorkerThread } from '../../system/worker.js';
import { type PathChange, type Side, sidesOf } from '../diff.js';
import type { Hunks } from './hunks.js';
import type { LineFunctions } from './worker.js';

export const MAX_DIFF_BYTES = 10 << 20;

/** What a change's content is, and so whether it has lines. `none` is for a rename or a change of mode alone. */
export type ContentKind =
  Hunks['content'] | 'none' | 'symlink' | 'directory' | 'special' | 'oversized' | 'damaged';
export type Lines = Omit<Hunks, 'content'> & { content: ContentKind };

const worker = new WorkerThread<LineFunctions>(new URL('worker.js', import.meta.url));

function without(content: ContentKind): Lines {
  return { content, added: 0, removed: 0, timedOut: false, body: '', ids: '' };
}

/** In a buffer of its own, since all of a buffer is copied to the worker. */
function bytesOf(side: Side | undefined): Uint8Array | undefined {
  return (
    side && new Uint8Array(isSymlink(side.inode) ? toBuffer(side.inode.target) : side.view.content(side.ino))
  );
}

/** Compares the lines of a change's two sides, on another thread. */
export async function linesOf(change: PathChange, withBody: boolean): Promise<Lines> {
  const inodes = sidesOf(change).map(({ inode }) => inode);
  if (inodes.some(isDirectory)) return without('directory');
  if (inodes.some((inode) => !isFile(inode) && !isSymlink(inode))) return without('special');
  if (!change.contentDiffers) return without('none');
  if (inodes.some(({ size }) => size > MAX_DIFF_BYTES)) return without('oversized');
  const sides = tolerating(['STORE_DAMAGED'], () => [bytesOf(change.before), bytesOf(change.after)]);
  if (!sides) return without('damaged');
  const hunks = await worker.call('hunksOf', sides[0], sides[1], withBody);
  return inodes.some(isSymlink) ? { ...hunks, content: 'symlink' } : hunks;
}

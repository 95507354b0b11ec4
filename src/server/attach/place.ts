/** Writing one file of an epoch into a directory of the host. */
import fs from 'node:fs';
import { type Ino, isFile, isSymlink, type View } from '../../store/index.js';
import { toBuffer } from '../../system/bytes.js';
import type { HostDirectory } from './host.js';
import { applyAttributes, makeSpecial, writeBlocks } from './host-files.js';

const DRAFT = 'draft';

async function writeNode(path: Buffer, view: View, ino: Ino): Promise<string[] | undefined> {
  const inode = view.inode(ino);
  // A file that has lost a change fails this read, even if it has no block to read.
  if (isFile(inode)) view.content(ino, 0);
  if (isFile(inode)) await writeBlocks(path, inode.size, view.blocks(ino));
  else if (isSymlink(inode)) fs.symlinkSync(toBuffer(inode.target), path);
  else if (!makeSpecial(path, inode)) return undefined;
  return applyAttributes(path, inode);
}

/**
 * Writes one inode, other than a directory, in `staging`, and renames it to `path` when it is whole.
 * Returns what the host would not take, or undefined if it takes no such file.
 */
export async function placeNode(
  path: Buffer,
  view: View,
  ino: Ino,
  staging: HostDirectory,
): Promise<string[] | undefined> {
  const [draft, staged] = [staging.path(DRAFT), staging.path(String(ino))];
  const shared = view.inode(ino).links.length > 1;
  let refused: string[] | undefined = [];
  if (shared && staging.stat(String(ino))) {
    fs.linkSync(staged, draft);
  } else {
    refused = await writeNode(draft, view, ino).catch((error: unknown) => {
      if (staging.stat(DRAFT)) fs.unlinkSync(draft);
      throw error;
    });
    if (refused && shared) fs.linkSync(draft, staged);
  }
  if (refused) fs.renameSync(draft, path);
  return refused;
}

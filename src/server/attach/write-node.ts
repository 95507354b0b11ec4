/** Writing one file of an epoch into a directory of the host. */
import fs from 'node:fs';
import { type Ino, isFile, isSymlink, type View } from '../../store/index.js';
import { toBuffer } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { applyAttributes, makeSpecial, type Pace, type Syncer, writeBlocks } from './host-files.js';

export interface Writing {
  pace?: Pace;
  syncer?: Syncer;
}

async function writeFile(
  path: Buffer,
  view: View,
  ino: Ino,
  { pace = breathe, syncer }: Writing,
): Promise<string[]> {
  const inode = view.inode(ino);
  // A file that has lost a change fails this read, even if it has no block to read.
  view.content(ino, 0);
  const fd = fs.openSync(path, 'wx', 0o600);
  try {
    await writeBlocks(fd, inode.size, view.blocks(ino), pace);
    const refused = applyAttributes(path, inode);
    await syncer?.add(fd);
    return refused;
  } catch (error) {
    fs.unlinkSync(path);
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** Makes an inode, other than a directory, at a new path. Returns what the host would not take, or undefined if it takes no such file. */
export async function writeNode(
  path: Buffer,
  view: View,
  ino: Ino,
  writing: Writing = {},
): Promise<string[] | undefined> {
  const inode = view.inode(ino);
  if (isFile(inode)) return writeFile(path, view, ino, writing);
  if (isSymlink(inode)) fs.symlinkSync(toBuffer(inode.target), path);
  else if (!makeSpecial(path, inode)) return undefined;
  return applyAttributes(path, inode);
}

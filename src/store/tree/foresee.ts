/** What the commonest mutations do to their own inode. A reply can tell of that before the tree has it. */
import type { Mutation, RecordOf } from '../journal/records.js';
import {
  type Attributes,
  copyOfInode,
  type Ino,
  type Inode,
  type InodeRecord,
  newInode,
  type Time,
} from '../types.js';

export type MutationOf<Kind> = Extract<Mutation, readonly [Kind, ...unknown[]]>;

export function created(
  { 4: mode, 5: uid, 6: gid, 7: rdev, 8: target }: MutationOf<'create'>,
  time: Time,
): InodeRecord {
  const inode = newInode(mode, uid, gid, time);
  inode.rdev = rdev;
  inode.target = target;
  inode.size = target.length;
  return inode;
}

export function assignAttributes(inode: Inode, { mode, uid, gid, atime, mtime, btime }: Attributes): void {
  if (mode !== undefined) inode.mode = (inode.mode & ~0o7777) | (mode & 0o7777);
  inode.uid = uid ?? inode.uid;
  inode.gid = gid ?? inode.gid;
  inode.atime = atime ?? inode.atime;
  inode.mtime = mtime ?? inode.mtime;
  inode.btime = btime ?? inode.btime;
}

/** The inode after the edit, or undefined if that takes applying it. `find` gives it as the open epoch has it now. */
export function foresee(
  { 4: time, 5: mutations }: RecordOf<'edit'>,
  ino: Ino,
  find: (ino: Ino) => InodeRecord | undefined,
): Inode | undefined {
  const mutation = mutations[0]!;
  if (mutations.length > 1 || mutation[1] !== ino) return undefined;
  if (mutation[0] === 'create' && mutation[2]) {
    const inode = created(mutation, time);
    inode.links = [[mutation[2], mutation[3]]];
    return inode;
  }
  const present = (mutation[0] === 'attributes' || mutation[0] === 'link') && find(ino);
  if (!present) return undefined;
  const inode = copyOfInode(present, present.root);
  inode.ctime = time;
  if (mutation[0] === 'attributes') assignAttributes(inode, mutation[2]);
  else if (mutation[0] === 'link') inode.links = [...inode.links, [mutation[2], mutation[3]]];
  return inode;
}

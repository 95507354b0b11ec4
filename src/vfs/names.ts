/** Operations on the names of the live tree. The kernel has checked permissions, but from caches that a rollback can outdate. */
import { constants } from 'node:fs';
import { MAX_NAME_BYTES, RESERVED_NAMES } from '../api/names.js';
import { Edit, type Ino, type Inode, isDirectory, isSymlink, NO_INO, ROOT, xattrOf } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { FsError } from '../system/errors.js';
import { ACCESS_ACL, DEFAULT_ACL, isExtended, permissionsOf, withPermissions } from './acl.js';
import type { Live } from './live.js';
import { isPnpmProbe } from './pnpm.js';
import type { Caller, NewNode } from './types.js';

export const RENAME_NOREPLACE = 1;
export const RENAME_EXCHANGE = 2;
const SET_GID = 0o2000;
const MAX_LINKS = 65000;

export function checkLength(name: ByteString): void {
  if (name.length > MAX_NAME_BYTES) throw new FsError('ENAMETOOLONG');
}

function directoryAt(live: Live, ino: Ino): Inode {
  const directory = live.head.find(ino);
  if (!directory) throw new FsError('ENOENT');
  if (!isDirectory(directory)) throw new FsError('ENOTDIR');
  return directory;
}

function childOf(live: Live, directory: Ino, name: ByteString): Ino | undefined {
  checkLength(name);
  if (directory === ROOT && RESERVED_NAMES.includes(name)) throw new FsError('EPERM');
  return live.head.child(directoryAt(live, directory), name);
}

function existingChild(live: Live, directory: Ino, name: ByteString): Ino {
  const ino = childOf(live, directory, name);
  if (ino === undefined) throw new FsError('ENOENT');
  return ino;
}

function requireAbsent(live: Live, directory: Ino, name: ByteString): void {
  if (childOf(live, directory, name) !== undefined) throw new FsError('EEXIST');
}

/** Makes a node in `directory`. With no name it is a temporary file, which `link` can name later. */
export function create(
  live: Live,
  caller: Caller,
  directory: Ino,
  name: ByteString | undefined,
  node: NewNode,
): Ino {
  if (name !== undefined) requireAbsent(live, directory, name);
  const parent = directoryAt(live, directory);
  const ino = live.store.nextIno();
  const inherited = isSymlink(node) ? undefined : xattrOf(parent, DEFAULT_ACL);
  let mode = node.mode & ~((inherited ? ~permissionsOf(inherited) : node.umask) & 0o777);
  if (isDirectory(node)) mode |= parent.mode & SET_GID;
  const gid = parent.mode & SET_GID ? parent.gid : caller.gid;
  const rdev = [constants.S_IFCHR, constants.S_IFBLK].includes(mode & constants.S_IFMT)
    ? (node.rdev ?? 0)
    : 0;
  const target = (node.target && live.adjustments?.paths.targetInWorkspace(node.target)) ?? node.target ?? '';
  const made = { mode, uid: caller.uid, gid, rdev, target };
  const edit = new Edit().create(ino, name === undefined ? NO_INO : directory, name ?? '', made);
  if (inherited && isExtended(inherited)) edit.setXattr(ino, ACCESS_ACL, withPermissions(inherited, mode));
  if (inherited && isDirectory(node)) edit.setXattr(ino, DEFAULT_ACL, inherited);
  live.edit(caller, edit);
  return ino;
}

export function link(live: Live, caller: Caller, ino: Ino, directory: Ino, name: ByteString): void {
  requireAbsent(live, directory, name);
  const inode = live.writable(ino);
  if (isDirectory(inode)) throw new FsError('EPERM');
  if (isPnpmProbe(inode, name)) throw new FsError('EXDEV');
  if (inode.links.length >= MAX_LINKS) throw new FsError('EMLINK');
  live.edit(caller, new Edit().link(ino, directory, name));
}

function requireRemovable(inode: Inode, asDirectory: boolean): void {
  if (isDirectory(inode) !== asDirectory) throw new FsError(asDirectory ? 'ENOTDIR' : 'EISDIR');
  if (asDirectory && inode.size > 0) throw new FsError('ENOTEMPTY');
}

/** Returns the inode that lost the name. */
export function remove(
  live: Live,
  caller: Caller,
  directory: Ino,
  name: ByteString,
  asDirectory: boolean,
): Ino {
  const ino = existingChild(live, directory, name);
  requireRemovable(live.head.inode(ino), asDirectory);
  live.edit(caller, new Edit().unlink(ino, directory, name));
  return ino;
}

function requireOutside(live: Live, moved: Ino, destination: Ino): void {
  if (!isDirectory(live.head.inode(moved))) return;
  for (let at: Ino | undefined = destination; at !== undefined; at = live.head.inode(at).links[0]?.[0]) {
    if (at === moved) throw new FsError('EINVAL');
  }
}

/** Returns the inode that was replaced, if any. */
export function rename(
  live: Live,
  caller: Caller,
  from: Ino,
  name: ByteString,
  to: Ino,
  newName: ByteString,
  flags: number,
): Ino | undefined {
  if (flags !== 0 && flags !== RENAME_NOREPLACE && flags !== RENAME_EXCHANGE) throw new FsError('EINVAL');
  const ino = existingChild(live, from, name);
  const other = flags === RENAME_EXCHANGE ? existingChild(live, to, newName) : childOf(live, to, newName);
  if (other !== undefined && flags === RENAME_NOREPLACE) throw new FsError('EEXIST');
  if (live.former) live.staleNames.push([from, name], [to, newName]);
  if (other === ino) return undefined;
  requireOutside(live, ino, to);
  const edit = new Edit().unlink(ino, from, name);
  if (other !== undefined) {
    edit.unlink(other, to, newName);
    if (flags === RENAME_EXCHANGE) {
      requireOutside(live, other, from);
      edit.link(other, from, name);
    } else {
      requireRemovable(live.head.inode(other), isDirectory(live.head.inode(ino)));
    }
  }
  edit.link(ino, to, newName);
  live.edit(caller, edit);
  return flags === RENAME_EXCHANGE ? undefined : other;
}

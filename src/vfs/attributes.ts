/** Changes to the attributes and xattrs of the live tree's inodes. */
import {
  type Attributes,
  Edit,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  sameTime,
  type Time,
  xattrOf,
} from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { FsError } from '../system/errors.js';
import { ACCESS_ACL, DEFAULT_ACL, isExtended, isValidAcl, permissionsOf, withPermissions } from './acl.js';
import type { Live } from './live.js';
import { type Caller, MAX_FILE_BYTES } from './types.js';

export interface AttributeChange extends Omit<Attributes, 'atime' | 'mtime'> {
  size?: number;
  atime?: Time | 'now';
  mtime?: Time | 'now';
  dropSetId?: boolean;
}

export const XATTR_CREATE = 1;
export const XATTR_REPLACE = 2;
/** The names and values of one inode's xattrs together. */
const MAX_XATTR_BYTES = 128 << 10;
/** The longest list of names that Linux can hand to a program. */
const MAX_XATTR_LIST_BYTES = 64 << 10;
/** The store's clock counts whole milliseconds, so this is at least one. */
const TICK_MS = 2;
const CAPABILITIES = 'security.capability';
const [SET_UID, SET_GID, GROUP_EXECUTE] = [0o4000, 0o2000, 0o010];

/** What a write, a truncation or a change of owner takes from a file, so that it grants no privilege afterwards. */
export function dropPrivileges(edit: Edit, ino: Ino, inode: Inode, dropSetId: boolean): void {
  const bits = dropSetId ? inode.mode & (SET_UID | (inode.mode & GROUP_EXECUTE ? SET_GID : 0)) : 0;
  if (bits !== 0) edit.setAttributes(ino, { mode: inode.mode & ~bits });
  if (xattrOf(inode, CAPABILITIES)) edit.setXattr(ino, CAPABILITIES, null);
}

/**
 * Whether it only restates what the branch's latest change, a moment ago, gave this inode. Archivers and `touch` do that for
 * each file. The times may then stay, as they do on any filesystem until its clock ticks.
 */
function restates(live: Live, inode: Inode, change: AttributeChange): boolean {
  const { ctime } = inode;
  const keeps = (wanted: Time | 'now' | undefined, time: Time): boolean =>
    wanted === undefined || sameTime(wanted === 'now' ? ctime : wanted, time);
  return (
    ctime === live.branch.changedAt &&
    change.size === undefined &&
    ((change.mode ?? inode.mode) & 0o7777) === (inode.mode & 0o7777) &&
    (inode.mode & (SET_UID | SET_GID)) === 0 &&
    (change.uid ?? inode.uid) === inode.uid &&
    (change.gid ?? inode.gid) === inode.gid &&
    inode.xattrs.length === 0 &&
    keeps(change.atime, inode.atime) &&
    keeps(change.mtime, inode.mtime) &&
    Math.abs(Date.now() - (ctime[0] * 1000 + ctime[1] / 1e6)) < TICK_MS
  );
}

export function setAttributes(live: Live, caller: Caller, ino: Ino, change: AttributeChange): void {
  const inode = live.writable(ino);
  const { mode, uid, gid, size, dropSetId = false } = change;
  const edit = new Edit();
  if (!isDirectory(inode) && (dropSetId || size !== undefined)) dropPrivileges(edit, ino, inode, dropSetId);
  if (size !== undefined) {
    if (!isFile(inode)) throw new FsError(isDirectory(inode) ? 'EISDIR' : 'EINVAL');
    if (size > MAX_FILE_BYTES) throw new FsError('EFBIG');
    edit.resize(ino, size);
  }
  const now = change.atime === 'now' || change.mtime === 'now' ? live.store.now() : undefined;
  const atime = change.atime === 'now' ? now : change.atime;
  const mtime = change.mtime === 'now' ? now : change.mtime;
  edit.setAttributes(ino, { mode, uid, gid, atime, mtime });
  const acl = mode === undefined ? undefined : xattrOf(inode, ACCESS_ACL);
  if (acl) edit.setXattr(ino, ACCESS_ACL, withPermissions(acl, mode!));
  if (restates(live, inode, change)) live.check(caller, edit);
  else live.edit(caller, edit);
}

function isAcl(name: ByteString): boolean {
  return name === ACCESS_ACL || name === DEFAULT_ACL;
}

export function requireNamespace(name: ByteString): void {
  if (!/^(user|security|trusted)\./.test(name) && !isAcl(name)) throw new FsError('EOPNOTSUPP');
}

export function setXattr(
  live: Live,
  caller: Caller,
  ino: Ino,
  name: ByteString,
  value: Uint8Array,
  flags: number,
  dropSetGid = false,
): void {
  requireNamespace(name);
  const inode = live.writable(ino);
  const exists = xattrOf(inode, name) !== undefined;
  if (exists && flags & XATTR_CREATE) throw new FsError('EEXIST');
  if (!exists && flags & XATTR_REPLACE) throw new FsError('ENODATA');
  if (name.endsWith('.') && name.indexOf('.') === name.length - 1) throw new FsError('EINVAL');
  if (isAcl(name) && !isValidAcl(value)) throw new FsError('EINVAL');
  const others = inode.xattrs.reduce(
    (sum, [key, data]) => (key === name ? sum : sum + key.length + 1 + data.length),
    0,
  );
  if (others + name.length + value.length > MAX_XATTR_BYTES) throw new FsError('ENOSPC');
  const listed = inode.xattrs.reduce((sum, [key]) => sum + key.length + 1, exists ? 0 : name.length + 1);
  if (listed > MAX_XATTR_LIST_BYTES) throw new FsError('ENOSPC');
  if (name !== ACCESS_ACL) return live.edit(caller, new Edit().setXattr(ino, name, value));
  const mode = (inode.mode & (dropSetGid ? 0o5000 : 0o7000)) | permissionsOf(value);
  live.edit(
    caller,
    new Edit().setAttributes(ino, { mode }).setXattr(ino, name, isExtended(value) ? value : null),
  );
}

export function removeXattr(live: Live, caller: Caller, ino: Ino, name: ByteString): void {
  requireNamespace(name);
  if (xattrOf(live.writable(ino), name)) live.edit(caller, new Edit().setXattr(ino, name, null));
  else if (!isAcl(name)) throw new FsError('ENODATA');
}

/** One function for each of libfuse's callbacks: it finds the file, calls the vfs and returns the answer. */
import { constants } from 'node:fs';
import { Edit, isDirectory, isFile } from '../../store/index.js';
import { type ByteString, toBuffer } from '../../system/bytes.js';
import { FsError } from '../../system/errors.js';
import { tagOf } from '../../system/tags.js';
import { ACCESS_ACL, DEFAULT_ACL, isExtended } from '../../vfs/acl.js';
import { isLive } from '../../vfs/control.js';
import type { NodeId, Stat } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import { Opcode, WriteFlag } from '../kernel/abi.js';
import { attributeChange } from '../kernel/handlers.js';
import type { Request } from '../kernel/request.js';
import type { Answer } from './binding.js';
import { encodeEntry, encodeStat, encodeUsage, type InodeNumbers, STAT_FIELDS } from './encoding.js';
import type { Helper } from './helper.js';
import type { OpenFiles } from './open-files.js';
import type { Paths } from './paths.js';

export interface Context {
  readonly vfs: Vfs;
  readonly files: OpenFiles;
  readonly paths: Paths;
  readonly helper: Helper;
  readonly numbers: InodeNumbers;
  /** The kernel's copies of this file have gone wrong, except for that of libfuse's node `except`. */
  refresh(node: NodeId, except?: number): void;
}

export interface Call extends Context {
  /** The kernel's request. libfuse makes several callbacks for some. */
  readonly request: Request;
}

/** Nothing, at once or later, is plain success. */
export type Operation = (call: Call, ...args: never[]) => Answer | void | Promise<unknown>;

const ACCESS_MODE = 3;
const SET_GID = 0o2000;
/** The binding cuts a link's target to this length, in UTF-8, where a byte above 127 takes two. */
const MAX_TARGET_BYTES = 4096;
const XATTR_NAME_AT = 8;

function subjectOf({ paths, request }: Call, path: ByteString): NodeId {
  return paths.subject(request.node, path);
}

function statFor(call: Call, path: ByteString): Stat {
  const { vfs, paths, helper, request } = call;
  if (helper.isCaller(request.pid)) return paths.statForHelper(path);
  if (request.opcode === Opcode.getattr) return vfs.stat(subjectOf(call, path));
  if (request.opcode !== Opcode.setattr) return vfs.stat(paths.lookUp(request, path));
  // libfuse has split the request and dropped parts of it. It always ends with this callback.
  const node = subjectOf(call, path);
  vfs.setAttributes(request, node, attributeChange(request));
  call.refresh(node, request.node);
  return vfs.stat(node);
}

function getattr(call: Call, path: ByteString): Answer {
  const { files, numbers, request } = call;
  const stat = statFor(call, path);
  // libfuse takes the hidden name off the count, and we never counted it.
  const hidden = request.opcode === Opcode.getattr && files.withId(request.node)?.hidden;
  return [0, encodeStat(hidden ? { ...stat, nlink: stat.nlink + 1 } : stat, numbers.of(stat.node))];
}

function readdir({ vfs, paths, numbers }: Call, path: ByteString): Answer {
  const [names, entries] = [[] as ByteString[], [] as Uint32Array[]];
  vfs.list(paths.resolve(path), 0, (name, node, type) => {
    entries.push(encodeEntry(type, numbers.of(node)));
    return names.push(name) > 0;
  });
  return [0, names, entries];
}

function checkedTarget(target: ByteString): ByteString {
  if (Buffer.byteLength(target) > MAX_TARGET_BYTES) throw new FsError('ENAMETOOLONG');
  return target;
}

/** The handle that it returns says whether the file can be mapped for writing. */
function open({ vfs, files, paths, helper, request }: Call, path: ByteString, flags: number): Answer {
  const known = files.withId(request.node);
  if (helper.isCaller(request.pid)) {
    if (!known || known !== helper.target) throw new FsError('ENOENT');
    helper.arrived = true;
  }
  const node = paths.subject(request.node, path);
  if (flags & ACCESS_MODE && !isLive(node)) throw new FsError('EROFS');
  if (flags & ACCESS_MODE && isLive(node))
    vfs.live.guard?.check(new Edit().resize(node, 0), tagOf(request.pid));
  const stat = known?.stat ?? vfs.stat(node);
  // A rollback has put something else here since the look-up.
  if (!isFile(stat.inode)) throw new FsError('ESTALE');
  const file = known ?? files.add(request.node, path, stat);
  const handle = Number((flags & ACCESS_MODE) === constants.O_RDWR);
  file.handles++;
  file.mappable += handle;
  return [0, handle];
}

function release({ vfs, files, request }: Call, _: ByteString, handle: number): void {
  const file = files.withId(request.node)!;
  file.mappable -= handle;
  if (--file.handles > 0) return;
  files.delete(file);
  vfs.forget(file.node);
}

function write(call: Call, path: ByteString, _: number, data: Buffer): Answer {
  const { vfs, request } = call;
  const [node, offset] = [subjectOf(call, path), request.u64(8)];
  const mapped = (request.u32(20) & WriteFlag.mapped) !== 0;
  // The kernel does not know of what was appended through another name, or taken away by a rollback.
  const append = !mapped && (request.u32(32) & constants.O_APPEND) !== 0;
  const placed = vfs.write(request, node, append ? vfs.stat(node).inode.size : offset, data, { mapped });
  call.refresh(node, placed === offset ? request.node : undefined);
  return [data.length, data.length, data.buffer];
}

function remove({ vfs, paths, helper, request }: Call, path: ByteString, asDirectory: boolean): void {
  if (helper.isCaller(request.pid)) throw new FsError('ENOENT');
  if (asDirectory) paths.liftHiddenFiles(request, path);
  vfs.forget(vfs.remove(request, ...paths.split(path), asDirectory));
}

/** libfuse does not remove an open file, but renames it. The tree never sees that name. */
function hide(call: Call, from: ByteString, to: ByteString): void {
  // Where the file is being replaced, the rename that follows removes it atomically.
  if (call.request.opcode === Opcode.unlink) remove(call, from, false);
  call.files.hide(from, to);
}

function rename(call: Call, from: ByteString, to: ByteString): void {
  const { vfs, files, paths, helper, request } = call;
  if (helper.isCaller(request.pid)) {
    if (from !== helper.target?.path) throw new FsError('ENOENT');
    helper.arrived = true;
    return files.hide(from, to);
  }
  if (request.opcode === Opcode.unlink) return hide(call, from, to);
  if (!to.endsWith(`/${request.name(8 + request.name(8).length + 1)}`)) return hide(call, from, to);
  const old = paths.find(to);
  if (old && isDirectory(vfs.stat(old).inode)) paths.liftHiddenFiles(request, to);
  const replaced = vfs.rename(request, ...paths.split(from), ...paths.split(to), 0);
  files.move(from, to);
  if (replaced) vfs.forget(replaced);
}

/** With no room the caller asks only how long the value is. */
function sized(value: Uint8Array | undefined, target: Buffer): Answer {
  if (!value) throw new FsError('ENODATA');
  if (target.length > 0 && value.length > target.length) throw new FsError('ERANGE');
  if (target.length > 0) target.set(value);
  return [value.length, target.buffer];
}

function setxattr(call: Call, path: ByteString, _: string, value: Buffer): Answer {
  const { vfs, request } = call;
  const name = request.name(XATTR_NAME_AT);
  const node = subjectOf(call, path);
  // libfuse 2 cannot ask the kernel to enforce ACLs, or to say who may keep a setgid bit. One that is only a mode is fine.
  const needsKernel = name === ACCESS_ACL && (isExtended(value) || vfs.stat(node).inode.mode & SET_GID);
  if (needsKernel || name === DEFAULT_ACL) throw new FsError('EOPNOTSUPP');
  vfs.setXattr(request, node, name, value, request.u32(4));
  return [0, value.buffer];
}

function appliedInGetattr(): void {}

/** There is no `create`, so the kernel sends MKNOD and OPEN, and every open file's node id is known. */
export const operations: Record<string, Operation> = {
  getattr,
  chmod: appliedInGetattr,
  chown: appliedInGetattr,
  truncate: appliedInGetattr,
  utimens: appliedInGetattr,
  readdir,
  readlink: (call, path: ByteString) => [0, checkedTarget(call.vfs.readLink(subjectOf(call, path)))],
  symlink({ vfs, paths, request }, target: ByteString, path: ByteString) {
    const node = { mode: constants.S_IFLNK | 0o777, umask: 0, target: checkedTarget(target) };
    vfs.create(request, ...paths.split(path), node);
  },
  mknod({ vfs, paths, request }, path: ByteString) {
    vfs.create(request, ...paths.split(path), { mode: request.u32(0), rdev: request.u32(4), umask: 0 });
  },
  mkdir({ vfs, paths, request }, path: ByteString, mode: number) {
    const made = vfs.makeDirectory(request, ...paths.split(path), mode, 0);
    return typeof made === 'number' ? undefined : made;
  },
  link({ vfs, paths, request }, from: ByteString, to: ByteString) {
    vfs.link(request, paths.subject(request.u64(0), from), ...paths.split(to));
  },
  // At a release, libfuse removes the hidden name.
  unlink: (call, path: ByteString) =>
    call.request.opcode === Opcode.unlink ? remove(call, path, false) : undefined,
  rmdir: (call, path: ByteString) => remove(call, path, true),
  rename,
  open,
  release,
  read(call, path: ByteString, _: number, target: Buffer) {
    const count = call.vfs.read(subjectOf(call, path), call.request.u64(8), target);
    return [count, count, target.buffer];
  },
  write,
  statfs: ({ vfs }) => [0, encodeUsage(vfs.usage())],
  fsync: ({ vfs }) => vfs.sync(),
  fsyncdir: ({ vfs }) => vfs.sync(),
  getxattr: (call, path: ByteString, _: string, target: Buffer) =>
    sized(call.vfs.getXattr(subjectOf(call, path), call.request.name(XATTR_NAME_AT)), target),
  listxattr(call, path: ByteString, target: Buffer) {
    const names = call.vfs.listXattrs(call.request, subjectOf(call, path));
    return sized(toBuffer(names.map((name) => `${name}\0`).join('')), target);
  },
  setxattr,
  removexattr(call, path: ByteString) {
    call.vfs.removeXattr(call.request, subjectOf(call, path), call.request.name(0));
  },
};

/** The binding reads an operation's values even after a failure, and aborts if they are missing. */
export function failure(name: string, errno: number, args: unknown[]): Answer {
  const lent = args.find((arg) => Buffer.isBuffer(arg))?.buffer;
  if (lent) return name === 'read' || name === 'write' ? [-errno, 0, lent] : [-errno, lent];
  if (name === 'readdir') return [-errno, [], []];
  if (name === 'readlink') return [-errno, ''];
  return [-errno, name === 'open' ? 0 : new Uint32Array(STAT_FIELDS)];
}

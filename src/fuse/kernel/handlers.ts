/** One function for each request: it reads the arguments, calls the vfs and writes the reply. */
import { constants } from 'node:fs';
import { MAX_NAME_BYTES } from '../../api/names.js';
import { isDirectory, type Time } from '../../store/index.js';
import { type Errno, FsError, tolerating } from '../../system/errors.js';
import { ACCESS_ACL, DEFAULT_ACL } from '../../vfs/acl.js';
import type { AttributeChange } from '../../vfs/attributes.js';
import { DIRECTORY_TYPE, isLive } from '../../vfs/control.js';
import type { NodeId, Stat } from '../../vfs/types.js';
import type { Vfs } from '../../vfs/vfs.js';
import { Opcode, OpenFlag, Valid, WriteFlag } from './abi.js';
import type { Features } from './features.js';
import type { Reply } from './reply.js';
import type { Request } from './request.js';
import type { Told } from './told.js';

export interface Context {
  readonly vfs: Vfs;
  readonly request: Request;
  readonly reply: Reply;
  readonly told: Told;
  features: Features;
  /** The kernel's copy of this file has gone wrong. */
  refresh(node: NodeId): Promise<void>;
}

/** Nothing for success, an errno, no reply at all, or a promise of what to answer with. */
export type Outcome = void | Errno | 'silence' | Promise<LateAnswer>;
/** Nothing, a node's entry, or how many bytes were written. */
export type LateAnswer = void | NodeId | { written: number };
type Handler = (context: Context) => Outcome;

const [SEEK_DATA, SEEK_HOLE] = [3, 4];
const ACL_DROPS_SET_GID = 1;
const WITHOUT_ENTRY = ['STORE_DAMAGED', 'EAGAIN'];

/** A request that a dead server applied and did not answer is answered from the tree as it now is. */
function isRepeat({ vfs, request }: Context): boolean {
  return request.resent && vfs.live.hasApplied(request.request);
}

/** Attributes that the kernel will cache. */
function tell({ vfs, told }: Context, node: NodeId): Stat {
  const stat = vfs.stat(node);
  told.add(node);
  return stat;
}

function forget({ vfs, told }: Context, node: NodeId): 'silence' {
  told.delete(node);
  vfs.forget(node);
  return 'silence';
}

function once(change: (context: Context) => unknown): Handler {
  return (context) => void (isRepeat(context) || change(context));
}

/** For the requests that add a name, found at `nameAt`, to the directory. */
function naming(nameAt: number, make: (context: Context, name: string) => NodeId): Handler {
  return (context) => {
    const { vfs, request, reply } = context;
    const name = request.name(nameAt);
    const node = isRepeat(context) ? vfs.lookup(request.node, name) : make(context, name);
    if (node === undefined) throw new FsError('ENOENT');
    reply.entry(tell(context, node));
  };
}

function createFile({ vfs, request }: Context, name: string | undefined): NodeId {
  return vfs.create(request, request.node, name, { mode: request.u32(4), umask: request.u32(8) });
}

/** Either request that makes a file may be part of an `open`. */
function creating(make: (context: Context, name: string) => NodeId): Handler {
  return naming(16, (context, name) => {
    const { vfs, request } = context;
    // A rollback has brought the name back. This errno makes the kernel look again, and open that file.
    if (vfs.live.former && vfs.lookup(request.node, name)) throw new FsError('ESTALE');
    return make(context, name);
  });
}

const createEntry = creating(createFile);

function makeDirectory({ vfs, request, reply }: Context): Outcome {
  const name = request.name(8);
  // A checkpoint does not record its request, but the kernel has checked that the name was free.
  const made = request.resent ? vfs.lookup(request.node, name) : undefined;
  const node = made ?? vfs.makeDirectory(request, request.node, name, request.u32(0), request.u32(4));
  return typeof node === 'number' ? void reply.entry(vfs.stat(node)) : node;
}

/** What a SETATTR request asks for. */
export function attributeChange(request: Request): AttributeChange {
  const valid = request.u32(0);
  const timeOf = (bit: number, now: number, at: number, nanosAt: number): Time | 'now' | undefined =>
    valid & now ? 'now' : valid & bit ? request.time(at, nanosAt) : undefined;
  const named = valid & (Valid.mode | Valid.uid | Valid.gid | Valid.size | Valid.atime | Valid.mtime);
  return {
    mode: valid & Valid.mode ? request.u32(68) : undefined,
    uid: valid & Valid.uid ? request.u32(76) : undefined,
    gid: valid & Valid.gid ? request.u32(80) : undefined,
    size: valid & Valid.size ? request.u64(16) : undefined,
    atime: timeOf(Valid.atime, Valid.atimeNow, 32, 56),
    mtime: timeOf(Valid.mtime, Valid.mtimeNow, 40, 60),
    // An empty request is how the kernel asks for this before a write, and for chown(-1, -1).
    dropSetId: (valid & Valid.dropSetId) !== 0 || named === 0,
  };
}

function setAttributes(context: Context): void {
  const { vfs, request, reply } = context;
  if (!isRepeat(context)) vfs.setAttributes(request, request.node, attributeChange(request));
  reply.attributes(tell(context, request.node));
}

/** Pages that are refused must not stay in the cache for others to read. */
async function writeBack(context: Context, allowed: Promise<void>): Promise<LateAnswer> {
  const { vfs, request } = context;
  const { node, uid, gid, pid, request: id } = request;
  const [offset, data] = [request.u64(8), Buffer.from(request.bytes(40, request.u32(16)))];
  await allowed.catch((error: unknown) => {
    void context.refresh(node);
    throw error;
  });
  vfs.write({ uid, gid, pid, request: id }, node, offset, data, { mapped: true });
  return { written: data.length };
}

function write(context: Context): Outcome {
  const { vfs, request, reply } = context;
  const [offset, size, flags] = [request.u64(8), request.u32(16), request.u32(20)];
  const mapped = (flags & WriteFlag.mapped) !== 0;
  reply.u32(size).u32(0);
  context.told.delete(request.node);
  if (isRepeat(context)) return;
  const allowed = mapped && isLive(request.node) && vfs.live.guard?.checkMapped(request.node);
  if (allowed) return writeBack(context, allowed);
  const append = !mapped && (request.u32(32) & constants.O_APPEND) !== 0;
  const dropSetId = (flags & WriteFlag.dropSetId) !== 0;
  const placed = vfs.write(request, request.node, offset, request.bytes(40, size), {
    append,
    mapped,
    dropSetId,
  });
  if (placed !== offset) void context.refresh(request.node);
}

/** A damaged inode is still listed, and fails when it is looked up. A directory that has yet to arrive waits then. */
function listedStat(context: Context, name: string, node: NodeId, type: number): Stat | undefined {
  if (type === DIRECTORY_TYPE ? name === '.' || name === '..' : context.told.has(node)) return undefined;
  return tolerating(WITHOUT_ENTRY, () => tell(context, node));
}

function list(withEntries: boolean): Handler {
  return (context) => {
    const { vfs, request, reply } = context;
    const limit = request.u32(16);
    vfs.list(request.node, request.u64(8), (name, node, type, next) => {
      if (!reply.hasRoomForDirent(name, withEntries, limit)) return false;
      if (withEntries) {
        const stat = listedStat(context, name, node, type);
        if (stat) reply.entry(stat);
        else reply.noEntry(false);
      }
      reply.dirent(name, node, type, next);
      return true;
    });
  };
}

function rename(namesAt: number): Handler {
  return (context) => {
    const { vfs, request } = context;
    const [from, to, name] = [request.node, request.u64(0), request.name(namesAt)];
    const newName = request.name(namesAt + name.length + 1);
    const flags = namesAt > 8 ? request.u32(8) : 0;
    if (!isRepeat(context)) vfs.rename(request, from, name, to, newName, flags);
    if (from === to) return undefined;
    return refreshDirectories(context, [vfs.lookup(to, newName), vfs.lookup(from, name)]);
  };
}

/** The kernel keeps the listing of a directory that has a new parent, with the old `..` in it. */
function refreshDirectories(context: Context, nodes: (NodeId | undefined)[]): Outcome {
  const moved = nodes.filter((node) => node !== undefined && isDirectory(context.vfs.stat(node).inode));
  if (moved.length === 0) return undefined;
  return Promise.all(moved.map((node) => context.refresh(node!))).then(() => {});
}

/** With a size of 0 the caller asks only how long the value is. */
function sized({ request, reply }: Context, value: Uint8Array | undefined): Outcome {
  if (!value) return 'ENODATA';
  if (request.u32(0) === 0) return void reply.u32(value.length).u32(0);
  return value.length > request.u32(0) ? 'ERANGE' : void reply.bytes(value);
}

const setXattr = once(({ vfs, request, features }) => {
  const extended = features.has('setxattr_ext');
  const nameAt = extended ? 16 : 8;
  const name = request.name(nameAt);
  if (!features.has('posix_acl') && (name === ACCESS_ACL || name === DEFAULT_ACL))
    throw new FsError('EOPNOTSUPP');
  const value = request.bytes(nameAt + name.length + 1, request.u32(0));
  vfs.setXattr(
    request,
    request.node,
    name,
    value,
    request.u32(4),
    extended && (request.u32(8) & ACL_DROPS_SET_GID) !== 0,
  );
});

function statfs({ vfs, reply }: Context): void {
  const { blocks, freeBlocks, files, freeFiles, blockSize } = vfs.usage();
  reply.u64(blocks).u64(freeBlocks).u64(freeBlocks).u64(files).u64(freeFiles);
  reply.u32(blockSize).u32(MAX_NAME_BYTES).u32(blockSize).zeros(28);
}

const handlers: Record<Exclude<keyof typeof Opcode, 'init'>, Handler> = {
  lookup(context) {
    const { vfs, request, reply } = context;
    const node = vfs.lookup(request.node, request.name(0));
    if (node === undefined) reply.noEntry(vfs.cachesAbsence(request.node));
    else reply.entry(tell(context, node));
  },
  forget: (context) => forget(context, context.request.node),
  batchForget(context) {
    const { request } = context;
    for (let i = 0; i < request.u32(0); i++) forget(context, request.u64(8 + 16 * i));
    return 'silence';
  },
  getattr: (context) => void context.reply.attributes(tell(context, context.request.node)),
  statx: (context) =>
    context.features.has('statx') ? void context.reply.statx(tell(context, context.request.node)) : 'ENOSYS',
  setattr: setAttributes,
  readlink: ({ vfs, request, reply }) => void reply.text(vfs.readLink(request.node)),
  symlink: naming(0, ({ vfs, request }, name) =>
    vfs.create(request, request.node, name, {
      mode: constants.S_IFLNK | 0o777,
      umask: 0,
      target: request.name(name.length + 1),
    }),
  ),
  mknod: creating(({ vfs, request }, name) =>
    vfs.create(request, request.node, name, {
      mode: request.u32(0),
      rdev: request.u32(4),
      umask: request.u32(8),
    }),
  ),
  mkdir: makeDirectory,
  link: naming(8, ({ vfs, request }, name) => {
    vfs.link(request, request.u64(0), request.node, name);
    return request.u64(0);
  }),
  // With ENOSYS the kernel uses MKNOD, which unlike CREATE is not followed by a RELEASE.
  create(context) {
    if (context.features.has('no_open')) return 'ENOSYS';
    void createEntry(context);
    return void context.reply.opened(OpenFlag.keepCache);
  },
  // A repeat makes a second file. The first has no name and no user, and is released.
  tmpfile(context) {
    if (!context.features.has('tmpfile')) return 'ENOSYS';
    return void context.reply
      .entry(context.vfs.stat(createFile(context, undefined)))
      .opened(OpenFlag.keepCache);
  },
  unlink: once(({ vfs, request }) => vfs.remove(request, request.node, request.name(0), false)),
  rmdir: once(({ vfs, request }) => vfs.remove(request, request.node, request.name(0), true)),
  rename: rename(8),
  rename2: rename(16),
  // ENOSYS tells the kernel to open and close without asking from now on.
  open: ({ features, reply }) => (features.has('no_open') ? 'ENOSYS' : void reply.opened(OpenFlag.keepCache)),
  opendir: ({ features, reply }) =>
    features.has('no_opendir') ? 'ENOSYS' : void reply.opened(OpenFlag.keepCache | OpenFlag.cacheDirectory),
  release() {},
  releasedir() {},
  destroy() {},
  interrupt: () => 'silence',
  read({ vfs, request, reply, told }) {
    // The kernel now takes its atime for outdated.
    told.delete(request.node);
    reply.filledBy(request.u32(16), (target) => vfs.read(request.node, request.u64(8), target));
  },
  write,
  readdir: list(false),
  readdirplus: list(true),
  statfs,
  fsync: ({ vfs }) => vfs.sync(),
  fsyncdir: ({ vfs }) => vfs.sync(),
  syncfs: ({ vfs }) => vfs.sync(),
  getxattr: (context) => sized(context, context.vfs.getXattr(context.request.node, context.request.name(8))),
  listxattr(context) {
    const names = context.vfs.listXattrs(context.request, context.request.node);
    return sized(context, Buffer.from(names.map((name) => `${name}\0`).join(''), 'latin1'));
  },
  setxattr: setXattr,
  removexattr: once(({ vfs, request }) => vfs.removeXattr(request, request.node, request.name(0))),
  fallocate(context) {
    const { vfs, request } = context;
    if (!isRepeat(context))
      return vfs.allocate(request, request.node, request.u64(8), request.u64(16), request.u32(24));
  },
  lseek({ vfs, request, reply }) {
    const whence = request.u32(16);
    if (whence !== SEEK_DATA && whence !== SEEK_HOLE) return 'EINVAL';
    return void reply.u64(vfs.seek(request.node, request.u64(8), whence === SEEK_DATA ? 'data' : 'hole'));
  },
};

const byOpcode: (Handler | undefined)[] = [];
for (const [name, handler] of Object.entries(handlers))
  byOpcode[Opcode[name as keyof typeof Opcode]] = handler;

/** What has no handler is left to the kernel: locks, FLUSH, access checks, copy_file_range, ioctls. */
export function handle(context: Context): Outcome {
  const handler = byOpcode[context.request.opcode];
  return handler ? handler(context) : 'ENOSYS';
}

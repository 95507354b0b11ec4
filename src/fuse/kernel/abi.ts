/** Numbers of the kernel's FUSE protocol, version 7. */
export const Opcode = {
  lookup: 1,
  forget: 2,
  getattr: 3,
  setattr: 4,
  readlink: 5,
  symlink: 6,
  mknod: 8,
  mkdir: 9,
  unlink: 10,
  rmdir: 11,
  rename: 12,
  link: 13,
  open: 14,
  read: 15,
  write: 16,
  statfs: 17,
  release: 18,
  fsync: 20,
  setxattr: 21,
  getxattr: 22,
  listxattr: 23,
  removexattr: 24,
  init: 26,
  opendir: 27,
  readdir: 28,
  releasedir: 29,
  fsyncdir: 30,
  create: 35,
  interrupt: 36,
  destroy: 38,
  batchForget: 42,
  fallocate: 43,
  readdirplus: 44,
  rename2: 45,
  lseek: 46,
  syncfs: 50,
  tmpfile: 51,
  statx: 52,
} as const;

const OPCODE_NAMES: (string | undefined)[] = [];
for (const [name, opcode] of Object.entries(Opcode)) OPCODE_NAMES[opcode] = name;

export function nameOfOpcode(opcode: number): string {
  return OPCODE_NAMES[opcode] ?? 'other';
}

export const Notification = {
  invalidateInode: 2,
  invalidateEntry: 3,
  store: 4,
  resend: 7,
  expireNames: 8,
} as const;

/** Which fields of a SETATTR request count. */
export const Valid = {
  mode: 1 << 0,
  uid: 1 << 1,
  gid: 1 << 2,
  size: 1 << 3,
  atime: 1 << 4,
  mtime: 1 << 5,
  atimeNow: 1 << 7,
  mtimeNow: 1 << 8,
  dropSetId: 1 << 11,
} as const;

export const WriteFlag = { mapped: 1 << 0, dropSetId: 1 << 2 } as const;
export const OpenFlag = { keepCache: 1 << 1, cacheDirectory: 1 << 3 } as const;

export const REQUEST_HEADER_BYTES = 40;
export const REPLY_HEADER_BYTES = 16;
export const MAX_TRANSFER_BYTES = 1 << 20;

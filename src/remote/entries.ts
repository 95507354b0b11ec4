/** A directory's entries as a remote holds them. Nothing that passes these checks can lead outside its directory. */
import { constants } from 'node:fs';
import { encode } from '@msgpack/msgpack';
import { z } from 'zod';
import { MAX_NAME_BYTES } from '../api/names.js';
import { MAX_CHUNK_BYTES } from '../store/chunking.js';
import type { ChunkAt, Time, Xattr } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { remoteDamaged } from './backend.js';
import { decoded } from './vault.js';

/** An entry without its content. The owner of the root has the ids 0, and what had those has the owner's. */
export interface Head {
  name: ByteString;
  mode: number;
  uid: number;
  gid: number;
  rdev: number;
  /** 0 unless it is a file. */
  size: number;
  mtime: Time;
  btime: Time;
  target: ByteString;
  xattrs: readonly Xattr[];
  /** The same for all the names of one file, and empty if it has only one. */
  group: string;
}

export interface Entry extends Head {
  /** A file's data, or a directory's encoded entries. */
  content: ChunkAt[];
}

const { S_IFMT, S_IFDIR, S_IFREG, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK } = constants;
const TYPES = [S_IFDIR, S_IFREG, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK];
/** Some millions of entries in one directory. */
const MAX_LIST_BYTES = 512 << 20;

export const chunkId = z.string().regex(/^[\w-]{43}$/);
export const chunkList = z.array(
  z.tuple([z.int().min(0), z.int().min(1).max(MAX_CHUNK_BYTES), chunkId]).readonly(),
);
export const bytesUpTo = (length: number): z.ZodString =>
  z
    .string()
    .max(length)
    .regex(/^[^\0\u0100-\uffff]*$/);
const time = z.tuple([z.int(), z.int().min(0).max(999_999_999)]);
const xattr = z.tuple([
  bytesUpTo(255).min(1),
  z.instanceof(Uint8Array).refine(({ length }) => length <= 65_536),
]);
const id = z.uint32();
const rows = z.array(
  z.tuple([
    bytesUpTo(MAX_NAME_BYTES),
    z.int().min(0).max(0xffff),
    id,
    id,
    id,
    z.int().min(0),
    time,
    time,
    bytesUpTo(4095),
    z.array(xattr),
    z.string().max(100),
    chunkList,
  ]),
);

export function isDirectory({ mode }: Head): boolean {
  return (mode & S_IFMT) === S_IFDIR;
}

export function encodeEntries(entries: Entry[]): Uint8Array {
  return encode(
    entries.map(({ name, mode, uid, gid, rdev, size, mtime, btime, target, xattrs, group, content }) => [
      name,
      mode,
      uid,
      gid,
      rdev,
      size,
      mtime,
      btime,
      target,
      xattrs,
      group,
      content,
    ]),
  );
}

function isSound(entry: Entry): boolean {
  const { mode, size, target, group, content } = entry;
  const [type, end] = [
    mode & S_IFMT,
    content.reduce((last, [offset, length]) => (offset < last ? Infinity : offset + length), 0),
  ];
  const room = type === S_IFDIR ? MAX_LIST_BYTES : type === S_IFREG ? size : 0;
  return (
    TYPES.includes(type) &&
    end <= room &&
    (type === S_IFLNK) === (target !== '') &&
    (type !== S_IFDIR || group === '')
  );
}

/** Sorted by name. The list of a tree's root has one entry, with no name. */
export function decodeEntries(content: Uint8Array, isRoot = false): Entry[] {
  const entries = decoded('a directory', content, rows).map(
    ([name, mode, uid, gid, rdev, size, mtime, btime, target, xattrs, group, chunks]): Entry => ({
      name,
      mode,
      uid,
      gid,
      rdev,
      size,
      mtime,
      btime,
      target,
      xattrs,
      group,
      content: chunks,
    }),
  );
  const hasName = ({ name }: Entry, at: number): boolean =>
    name > (entries[at - 1]?.name ?? '') && !/^\.\.?$|\//.test(name);
  const isNamed = isRoot ? entries.length === 1 && isDirectory(entries[0]!) : entries.every(hasName);
  if (isNamed && entries.every(isSound)) return entries;
  throw remoteDamaged('a directory has an entry that no filesystem could hold');
}

/** A directory's entries as a remote holds them. Nothing that passes these checks can lead outside its directory. */
import { constants } from 'node:fs';
import { decode, encode } from '@msgpack/msgpack';
import { z } from 'zod';
import { MAX_NAME_BYTES } from '../api/names.js';
import { MAX_CHUNK_BYTES } from '../store/chunking.js';
import type { ChunkAt, Time, Xattr } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { remoteDamaged } from './backend.js';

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
const FIELDS = 12;
/** Some millions of entries in one directory. */
const MAX_LIST_BYTES = 512 << 20;

const [CHUNK_ID, BYTES] = [/^[\w-]{43}$/, /^[^\0\u0100-\uffff]*$/];

export const chunkId = z.string().regex(CHUNK_ID);
export const chunkList = z.array(
  z.tuple([z.int().min(0), z.int().min(1).max(MAX_CHUNK_BYTES), chunkId]).readonly(),
);
export const bytesUpTo = (length: number): z.ZodString => z.string().max(length).regex(BYTES);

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

function isInteger(value: unknown, most = Number.MAX_SAFE_INTEGER, least = 0): boolean {
  return Number.isSafeInteger(value) && (value as number) >= least && (value as number) <= most;
}

function isBytes(value: unknown, most: number): boolean {
  return typeof value === 'string' && value.length <= most && BYTES.test(value);
}

function isTuple(value: unknown, length: number): value is unknown[] {
  return Array.isArray(value) && value.length === length;
}

function isTime(time: unknown): boolean {
  return isTuple(time, 2) && Number.isSafeInteger(time[0]) && isInteger(time[1], 999_999_999);
}

function isXattr(xattr: unknown): boolean {
  if (!isTuple(xattr, 2) || xattr[0] === '') return false;
  return isBytes(xattr[0], 255) && xattr[1] instanceof Uint8Array && xattr[1].length <= 65_536;
}

function isChunk(chunk: unknown): boolean {
  if (!isTuple(chunk, 3) || typeof chunk[2] !== 'string') return false;
  return isInteger(chunk[0]) && isInteger(chunk[1], MAX_CHUNK_BYTES, 1) && CHUNK_ID.test(chunk[2]);
}

/** A schema would take most of the time in which a clone gets its names. */
function isWellFormed(entry: Record<keyof Entry, unknown>): entry is Entry {
  const { name, mode, uid, gid, rdev, size, mtime, btime, target, xattrs, group, content } = entry;
  return (
    isBytes(name, MAX_NAME_BYTES) &&
    isInteger(mode, 0xffff) &&
    [uid, gid, rdev].every((id) => isInteger(id, 0xffff_ffff)) &&
    isInteger(size) &&
    isTime(mtime) &&
    isTime(btime) &&
    isBytes(target, 4095) &&
    isBytes(group, 100) &&
    Array.isArray(xattrs) &&
    xattrs.every(isXattr) &&
    Array.isArray(content) &&
    content.every(isChunk)
  );
}

function entryOf(row: unknown): Entry {
  const [name, mode, uid, gid, rdev, size, mtime, btime, target, xattrs, group, content] = isTuple(
    row,
    FIELDS,
  )
    ? row
    : [];
  const entry = { name, mode, uid, gid, rdev, size, mtime, btime, target, xattrs, group, content };
  if (isWellFormed(entry)) return entry;
  throw new TypeError('not an entry');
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

function readEntries(content: Uint8Array): Entry[] {
  try {
    return (decode(content) as unknown[]).map(entryOf);
  } catch {
    throw remoteDamaged('a directory is malformed');
  }
}

/** Sorted by name. The list of a tree's root has one entry, with no name. */
export function decodeEntries(content: Uint8Array, isRoot = false): Entry[] {
  const entries = readEntries(content);
  const hasName = ({ name }: Entry, at: number): boolean =>
    name > (entries[at - 1]?.name ?? '') && !/^\.\.?$|\//.test(name);
  const isNamed = isRoot ? entries.length === 1 && isDirectory(entries[0]!) : entries.every(hasName);
  if (isNamed && entries.every(isSound)) return entries;
  throw remoteDamaged('a directory has an entry that no filesystem could hold');
}

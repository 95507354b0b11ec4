/** The headers of a tar archive in the pax format. Libraries take names and values only as text, so the extensions are written here. */
import { constants } from 'node:fs';
import { Header, type HeaderData } from 'tar/header';
import type { Inode, Time } from '../../store/index.js';
import { type ByteString, isText, toBuffer } from '../../system/bytes.js';
import { deviceOf } from '../../system/mounts.js';

export type MemberType = NonNullable<HeaderData['type']>;

export interface Member {
  path: ByteString;
  type: MemberType;
  inode: Inode;
  /** Where a symbolic link points, or a hard link's first name. */
  target: ByteString;
}

type PaxRecord = [key: ByteString, value: ByteString];

const BLOCK_BYTES = 512;
/** What a plain header holds. */
const [MAX_NAME, MAX_ID, MAX_NUMBER] = [99, 8 ** 7 - 1, 8 ** 11 - 1];
const TYPES: Record<number, MemberType> = {
  [constants.S_IFREG]: 'File',
  [constants.S_IFDIR]: 'Directory',
  [constants.S_IFLNK]: 'SymbolicLink',
  [constants.S_IFIFO]: 'FIFO',
  [constants.S_IFCHR]: 'CharacterDevice',
  [constants.S_IFBLK]: 'BlockDevice',
};

export const END_OF_ARCHIVE = Buffer.alloc(2 * BLOCK_BYTES);

/** Undefined for a socket, which the format lacks. */
export function memberTypeOf({ mode }: Inode): MemberType | undefined {
  return TYPES[mode & constants.S_IFMT];
}

export function paddingAfter(size: number): Buffer {
  return END_OF_ARCHIVE.subarray(0, (BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES);
}

function block(fields: HeaderData): Buffer {
  const bytes = Buffer.alloc(BLOCK_BYTES);
  new Header(fields).encode(bytes);
  return bytes;
}

function extension(type: MemberType, path: string, body: ByteString): Buffer[] {
  const header = block({ type, path, size: body.length, mode: 0o644, uid: 0, gid: 0, mtime: new Date(0) });
  return [header, toBuffer(body), paddingAfter(body.length)];
}

function fits(name: ByteString): boolean {
  return name.length <= MAX_NAME && !/[\x80-\xff]/.test(name);
}

function shortened(name: ByteString): string {
  return fits(name) ? name : name.slice(-MAX_NAME).replace(/[^\w.-]/g, '_');
}

function decimal([seconds, nanoseconds]: Time): string {
  const [whole, part] =
    seconds < 0 && nanoseconds > 0 ? [seconds + 1, 1e9 - nanoseconds] : [seconds, nanoseconds];
  return `${seconds < 0 ? '-' : ''}${BigInt(Math.abs(whole))}.${String(part).padStart(9, '0')}`;
}

/** It starts with its length, which counts its own digits. */
function encodeRecord([key, value]: PaxRecord): ByteString {
  const rest = ` ${key}=${value}\n`;
  return `${rest.length + String(rest.length + String(rest.length).length).length}${rest}`;
}

function recordsOf({ path, target, inode }: Member, size: number): PaxRecord[] {
  const { uid, gid, mtime, xattrs } = inode;
  const ifNeeded = (isNeeded: boolean, key: string, value: string | number): PaxRecord[] =>
    isNeeded ? [[key, String(value)]] : [];
  return [
    ...ifNeeded(!fits(path) && isText(path), 'path', path),
    ...ifNeeded(!fits(target) && isText(target), 'linkpath', target),
    ...ifNeeded(size > MAX_NUMBER, 'size', size),
    ...ifNeeded(uid > MAX_ID, 'uid', uid),
    ...ifNeeded(gid > MAX_ID, 'gid', gid),
    ...ifNeeded(mtime[1] > 0 || mtime[0] < 0 || mtime[0] > MAX_NUMBER, 'mtime', decimal(mtime)),
    ...xattrs.map(([name, value]): PaxRecord => [
      `SCHILY.xattr.${name.replace(/[%=]/g, encodeURIComponent)}`,
      Buffer.from(value).toString('latin1'),
    ]),
  ];
}

/** A pax record holds a name only in UTF-8, so any other goes into one of GNU's long names, which hold bytes. */
export function headersOf(member: Member): Buffer {
  const { path, type, target, inode } = member;
  const size = type === 'File' ? inode.size : 0;
  const { major, minor } = deviceOf(inode.rdev);
  const records = recordsOf(member, size).map(encodeRecord).join('');
  return Buffer.concat([
    ...(records ? extension('ExtendedHeader', '././@PaxHeader', records) : []),
    ...(isText(target) ? [] : extension('NextFileHasLongLinkpath', '././@LongLink', `${target}\0`)),
    ...(isText(path) ? [] : extension('NextFileHasLongPath', '././@LongLink', `${path}\0`)),
    block({
      type,
      size,
      path: shortened(path),
      linkpath: shortened(target),
      mode: inode.mode & 0o7777,
      uid: inode.uid,
      gid: inode.gid,
      mtime: new Date(1000 * Math.min(Math.max(inode.mtime[0], 0), MAX_NUMBER)),
      devmaj: major,
      devmin: minor,
    }),
  ]);
}

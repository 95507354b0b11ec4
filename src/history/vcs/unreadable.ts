/** Anyone can write anything into a repository's files, and no such file may fail a command that only looks at it. */
import { tolerating } from '../../system/errors.js';

/** The errors of a path on the host that leads to nothing that can be read. */
export const ABSENT = [
  'ENOENT',
  'ENOTDIR',
  'EACCES',
  'EPERM',
  'ELOOP',
  'ENAMETOOLONG',
  'ENOTCONN',
  'EIO',
  'ESTALE',
  'ERR_INVALID_ARG_VALUE',
];

/** Buffers and zlib report data that ends too soon or makes no sense. */
const BAD_DATA = [
  'ERR_OUT_OF_RANGE',
  'ERR_BUFFER_OUT_OF_BOUNDS',
  'ERR_BUFFER_TOO_LARGE',
  'Z_DATA_ERROR',
  'Z_BUF_ERROR',
  'Z_NEED_DICT',
];

const UNREADABLE = [...ABSENT, ...BAD_DATA, 'MALFORMED', 'STORE_DAMAGED'];

export function malformed(message: string): Error {
  return Object.assign(new Error(message), { code: 'MALFORMED' });
}

export function unlessUnreadable<T>(read: () => T): T | undefined {
  return tolerating(UNREADABLE, read);
}

import { isUtf8 } from 'node:buffer';

/**
 * A file name or path: one character for each byte (latin1), so that any name survives, compares
 * with `===` and sorts bytewise.
 */
export type ByteString = string;

export function toBuffer(bytes: ByteString): Buffer {
  return Buffer.from(bytes, 'latin1');
}

export function fromText(text: string): ByteString {
  return Buffer.from(text).toString('latin1');
}

export function isText(bytes: ByteString): boolean {
  return isUtf8(toBuffer(bytes));
}

/** For showing: in a component that is not UTF-8, each byte above 127 appears as `\xNN`. */
export function toText(bytes: ByteString): string {
  const escape = (byte: string): string => `\\x${byte.charCodeAt(0).toString(16)}`;
  if (isText(bytes)) return /[\x80-\xff]/.test(bytes) ? toBuffer(bytes).toString() : bytes;
  return bytes
    .split('/')
    .map((name) => (isText(name) ? toBuffer(name).toString() : name.replace(/[\x80-\xff]/g, escape)))
    .join('/');
}

export function joinPath(directory: ByteString, name: ByteString): ByteString {
  return directory === '' ? name : `${directory}/${name}`;
}

/** The root's path is empty, and is shown as `.`. */
export function shownPath(path: ByteString): string {
  return toText(path) || '.';
}

export function compareBytes(a: ByteString, b: ByteString): number {
  return a < b ? -1 : Number(a > b);
}

/** The root is the empty path. */
export function directoryOf(path: ByteString): ByteString {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

export function isAtOrBelow(directory: ByteString, path: ByteString): boolean {
  return (
    directory === '' || path === directory || (path[directory.length] === '/' && path.startsWith(directory))
  );
}

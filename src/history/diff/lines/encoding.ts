/** What splitting a file into lines must know of its encoding. A merge decodes nothing, so every byte survives. */
import { isUtf8 } from 'node:buffer';

export interface Encoding {
  bom: Buffer;
  /** The bytes in a code unit. */
  width: number;
  isBigEndian: boolean;
}

/** UTF-8, and every other encoding in which the bytes 10 and 13 can only be line ends. */
export const BYTES: Encoding = { bom: Buffer.from('efbbbf', 'hex'), width: 1, isBigEndian: false };

/** UTF-32 comes first, since its little-endian BOM starts with that of UTF-16. */
const WIDE: Encoding[] = [
  { bom: Buffer.from('fffe0000', 'hex'), width: 4, isBigEndian: false },
  { bom: Buffer.from('0000feff', 'hex'), width: 4, isBigEndian: true },
  { bom: Buffer.from('fffe', 'hex'), width: 2, isBigEndian: false },
  { bom: Buffer.from('feff', 'hex'), width: 2, isBigEndian: true },
];

export function hasBom(data: Buffer, { bom }: Encoding): boolean {
  return bom.equals(data.subarray(0, bom.length));
}

export function withoutBom(data: Buffer, encoding: Encoding): Buffer {
  return hasBom(data, encoding) ? data.subarray(encoding.bom.length) : data;
}

/** One byte for each code unit, which is that unit wherever it is ASCII. */
export function narrow(data: Buffer, { width, isBigEndian }: Encoding): Buffer {
  if (width === 1) return data;
  const units = Buffer.allocUnsafe(data.length / width);
  for (let i = 0; i < units.length; i++) {
    const unit = isBigEndian ? data.readUIntBE(i * width, width) : data.readUIntLE(i * width, width);
    units[i] = Math.min(unit, 0xff);
  }
  return units;
}

/** Undefined for binary content, which is whatever has a zero code unit. */
export function encodingOf(data: Buffer): Encoding | undefined {
  const encoding = WIDE.find((wide) => hasBom(data, wide) && data.length % wide.width === 0) ?? BYTES;
  return narrow(data, encoding).includes(0) ? undefined : encoding;
}

export function encode(text: string, { width, isBigEndian }: Encoding): Buffer {
  if (width === 1) return Buffer.from(text);
  const units = (width === 2 ? text.split('') : [...text]).map((unit) => unit.codePointAt(0)!);
  const data = Buffer.allocUnsafe(units.length * width);
  units.forEach((unit, i) => data[isBigEndian ? 'writeUIntBE' : 'writeUIntLE'](unit, i * width, width));
  return data;
}

/** For showing lines to a person. Bytes that are not UTF-8 are taken for Latin-1. */
export function decode(data: Buffer, { width, isBigEndian }: Encoding): string {
  if (width === 1) return data.toString(isUtf8(data) ? 'utf8' : 'latin1');
  const read = isBigEndian ? 'readUIntBE' : 'readUIntLE';
  return Array.from({ length: data.length / width }, (_, i) =>
    String.fromCodePoint(Math.min(data[read](i * width, width), 0x10ffff)),
  ).join('');
}

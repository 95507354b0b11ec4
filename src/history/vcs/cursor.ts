/** The fields that git's binary formats share. */
import type { ByteString } from '../../system/bytes.js';
import { malformed } from './unreadable.js';

/** Reads through a buffer, and throws at its end. */
export class Cursor {
  constructor(
    readonly data: Buffer,
    public at = 0,
  ) {}

  get isAtEnd(): boolean {
    return this.at >= this.data.length;
  }

  bytes(length: number): Buffer {
    if (!(length >= 0 && this.at + length <= this.data.length)) throw malformed('it ends too soon');
    return this.data.subarray(this.at, (this.at += length));
  }

  text(length: number): ByteString {
    return this.bytes(length).toString('latin1');
  }

  hex(length: number): string {
    return this.bytes(length).toString('hex');
  }

  /** Passes the byte that ends it too. */
  textUntil(end: number): ByteString {
    const text = this.text(this.data.indexOf(end, this.at) - this.at);
    this.at++;
    return text;
  }

  /** Big-endian. */
  number(length: number): number {
    this.at += length;
    return this.data.readUIntBE(this.at - length, length);
  }

  /** Seven bits a byte, highest first. Each byte that has a successor stands for one more than it says. */
  varint(): number {
    for (let value = 0; ; value = (value + 1) * 128) {
      const byte = this.number(1);
      value += byte & 127;
      if (byte < 128) return value;
    }
  }
}

export function varint(value: number): Buffer {
  const bytes = [value % 128];
  for (let rest = Math.floor(value / 128); rest > 0; rest = Math.floor(rest / 128))
    bytes.unshift(128 + (--rest % 128));
  return Buffer.from(bytes);
}

export function bigEndian(value: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  bytes.writeUIntBE(value, Math.max(length - 6, 0), Math.min(length, 6));
  return bytes;
}

/** The first position below `count` that is not before what is sought, or else `count`. */
export function lowerBound(count: number, isBefore: (position: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

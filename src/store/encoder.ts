/**
 * MessagePack for what the store writes at every change: arrays and objects of numbers and ASCII. A caller waits for
 * that, and the library takes six times as long. The library writes all else, and reads everything back.
 */
import { Encoder } from '@msgpack/msgpack';

const [MAP, ARRAY, TEXT, NIL, FALSE, TRUE] = [0x80, 0x90, 0xa0, 0xc0, 0xc2, 0xc3];
const [FLOAT64, UINT16, UINT32, TEXT8, ARRAY16] = [0xcb, 0xcd, 0xce, 0xd9, 0xdc];
/** The most that the first byte can count. */
const [SHORT_ITEMS, SHORT_TEXT] = [15, 31];
const NUMBER_BYTES = 9;
const USUAL_BYTES = 64 << 10;

const library = new Encoder({ ignoreUndefined: true });
const usual = Buffer.allocUnsafeSlow(USUAL_BYTES);
const usualView = new DataView(usual.buffer);
let [bytes, view, at] = [usual, usualView, 0];

/** Bytes with a view of them. They are valid until the next `encode`. */
export interface Encoded {
  bytes: Buffer;
  view: DataView;
  end: number;
}

function reserve(length: number): void {
  if (at + length <= bytes.length) return;
  const larger = Buffer.allocUnsafeSlow(2 * (at + length));
  bytes.copy(larger, 0, 0, at);
  [bytes, view] = [larger, new DataView(larger.buffer)];
}

function byLibrary(value: unknown): void {
  const encoded = library.encodeSharedRef(value);
  reserve(encoded.length);
  bytes.set(encoded, at);
  at += encoded.length;
}

function number(value: number): void {
  reserve(NUMBER_BYTES);
  if (value === (value & 0x7f)) {
    bytes[at++] = value;
  } else if (value === (value & 0xffff)) {
    bytes[at] = UINT16;
    view.setUint16(at + 1, value);
    at += 3;
  } else if (value === value >>> 0) {
    bytes[at] = UINT32;
    view.setUint32(at + 1, value);
    at += 5;
  } else {
    bytes[at] = FLOAT64;
    view.setFloat64(at + 1, value);
    at += NUMBER_BYTES;
  }
}

function text(value: string): void {
  const { length } = value;
  if (length > 0xff) return byLibrary(value);
  reserve(length + 2);
  let end = at;
  if (length > SHORT_TEXT) bytes[end++] = TEXT8;
  bytes[end++] = length > SHORT_TEXT ? length : TEXT | length;
  for (let i = 0; i < length; i++) {
    const code = value.charCodeAt(i);
    if (code > 0x7f) return byLibrary(value);
    bytes[end++] = code;
  }
  at = end;
}

function array(items: readonly unknown[]): void {
  const { length } = items;
  if (length > 0xffff) return byLibrary(items);
  reserve(3);
  bytes[at++] = length > SHORT_ITEMS ? ARRAY16 : ARRAY | length;
  if (length > SHORT_ITEMS) view.setUint16((at += 2) - 2, length);
  for (let i = 0; i < length; i++) {
    // With an index, V8 would convert each array of numbers to one of objects, and discard all code that had met the first kind.
    const item = items.at(i);
    if (typeof item === 'number') number(item);
    else write(item);
  }
}

function object(fields: Record<string, unknown>): void {
  reserve(1);
  const start = at++;
  let count = 0;
  for (const name in fields) {
    const value = fields[name];
    if (value === undefined) continue;
    count++;
    text(name);
    write(value);
  }
  bytes[start] = MAP | count;
  if (count <= SHORT_ITEMS) return;
  at = start;
  byLibrary(fields);
}

function write(value: unknown): void {
  if (Array.isArray(value)) return array(value);
  if (typeof value === 'string') return text(value);
  if (typeof value === 'number') return number(value);
  if (value === null || typeof value === 'boolean')
    return (reserve(1), void (bytes[at++] = value === null ? NIL : value ? TRUE : FALSE));
  if (typeof value === 'object' && !ArrayBuffer.isView(value))
    return object(value as Record<string, unknown>);
  byLibrary(value);
}

/** Leaves `start` bytes before the value, for a header or a checksum. */
export function encode(value: unknown, start: number): Encoded {
  bytes = usual;
  view = usualView;
  at = start;
  write(value);
  return { bytes, view, end: at };
}

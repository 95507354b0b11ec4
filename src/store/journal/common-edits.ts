/**
 * The few edits that make up most of a journal, as MessagePack with numbers of fixed width. A caller waits for this,
 * and the library takes several times as long. It reads them back like any other record.
 */
import type { Attributes, Time } from '../types.js';
import type { Mutation, RecordOf } from './records.js';

const [ARRAY, MAP, SHORT_TEXT, TEXT, UINT32, FLOAT64] = [0x90, 0x80, 0xa0, 0xd9, 0xce, 0xcb];
const MAX_ITEMS = 15;
const ASCII_NAME = /^[ -~]{0,255}$/;

let view: DataView;
let at = 0;

function byte(value: number): void {
  view.setUint8(at++, value);
}

function number(value: number): void {
  if (value === (value & 0x7f)) return byte(value);
  const isSmall = value >>> 0 === value;
  byte(isSmall ? UINT32 : FLOAT64);
  if (isSmall) view.setUint32(at, value);
  else view.setFloat64(at, value);
  at += isSmall ? 4 : 8;
}

/** For ASCII, of up to 255 bytes. */
function text(value: string): void {
  if (value.length > 31) byte(TEXT);
  byte(value.length > 31 ? value.length : SHORT_TEXT | value.length);
  for (let i = 0; i < value.length; i++) byte(value.charCodeAt(i));
}

function numbers(values: readonly number[]): void {
  byte(ARRAY | values.length);
  for (let i = 0; i < values.length; i++) number(values[i]!);
}

function field(name: string, value: number | Time | undefined): number {
  if (value === undefined) return 0;
  text(name);
  if (typeof value === 'number') number(value);
  else numbers(value);
  return 1;
}

function attributes({ mode, uid, gid, atime, mtime, btime }: Attributes): void {
  const start = at++;
  const owners = field('mode', mode) + field('uid', uid) + field('gid', gid);
  view.setUint8(
    start,
    MAP | (owners + field('atime', atime) + field('mtime', mtime) + field('btime', btime)),
  );
}

function isCommon(mutation: Mutation): boolean {
  if (mutation[0] === 'create') return mutation[8] === '' && ASCII_NAME.test(mutation[3]);
  if (mutation[0] === 'link' || mutation[0] === 'unlink') return ASCII_NAME.test(mutation[3]);
  return mutation[0] === 'attributes' || (mutation[0] === 'write' && mutation[4].length <= MAX_ITEMS);
}

/** Writes the record into `target` from `start` on, and returns where it ends. Undefined if it is not such an edit. */
export function writeCommonEdit(
  record: RecordOf<'edit'>,
  target: DataView,
  start: number,
): number | undefined {
  const mutations = record[5];
  if (mutations.length > MAX_ITEMS || !mutations.every(isCommon)) return undefined;
  view = target;
  at = start;
  byte(ARRAY | record.length);
  text(record[0]);
  number(record[1]);
  number(record[2]);
  number(record[3]);
  numbers(record[4]);
  byte(ARRAY | mutations.length);
  for (const mutation of mutations) {
    byte(ARRAY | mutation.length);
    for (let i = 0; i < mutation.length; i++) {
      const value = mutation[i];
      if (typeof value === 'number') number(value);
      else if (typeof value === 'string') text(value);
      else if (mutation[0] === 'write') numbers(mutation[4]);
      else attributes(value as Attributes);
    }
  }
  return at;
}

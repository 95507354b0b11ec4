/** The body of a file's patch, in git's format. Text is handled as bytes, so any encoding and line ending survives. */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import { structuredPatch } from 'diff';
import type { ByteString } from '../../../system/bytes.js';

export interface Hunks {
  content: 'text' | 'non-utf8' | 'binary';
  added: number;
  removed: number;
  /** True if finding the shortest diff took too long, and the whole file is shown as replaced. */
  timedOut: boolean;
  /** These two are empty unless a patch was asked for. `ids` are git's, as `old..new`. */
  body: ByteString;
  ids: string;
}

const TIMEOUT_MS = 1000;
const NO_NEWLINE = '\\ No newline at end of file';
const BASE85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const BINARY_LINE_BYTES = 52;

function blobId(data: Buffer | undefined): string {
  return data
    ? createHash('sha1').update(`blob ${data.length}\0`).update(data).digest('hex')
    : '0'.repeat(40);
}

/** A letter for the number of bytes, then five digits for each four of them. */
function binaryLine(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let line = BASE85[9 + bytes.length]!;
  for (let at = 0; at < padded.length; at += 4) {
    for (let power = 4; power >= 0; power--)
      line += BASE85[Math.floor(padded.readUInt32BE(at) / 85 ** power) % 85];
  }
  return `${line}\n`;
}

function literal(data: Buffer): string {
  const deflated = deflateSync(data);
  let text = `literal ${data.length}\n`;
  for (let at = 0; at < deflated.length; at += BINARY_LINE_BYTES)
    text += binaryLine(deflated.subarray(at, at + BINARY_LINE_BYTES));
  return `${text}\n`;
}

interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

function replacement(before: string, after: string): Hunk {
  const [old, fresh] = [before, after].map((text) =>
    text === '' ? [] : text.replace(/\n$/, '').split('\n'),
  ) as [string[], string[]];
  const marked = (sign: string, lines: string[], text: string): string[] =>
    lines.map((line) => sign + line).concat(text === '' || text.endsWith('\n') ? [] : NO_NEWLINE);
  return {
    oldStart: 1,
    oldLines: old.length,
    newStart: 1,
    newLines: fresh.length,
    lines: marked('-', old, before).concat(marked('+', fresh, after)),
  };
}

function format({ oldStart, oldLines, newStart, newLines, lines }: Hunk): string {
  const range = (start: number, count: number): string =>
    count === 1 ? `${start}` : `${count === 0 ? start - 1 : start},${count}`;
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}\n`;
}

/** A side that does not exist is undefined. */
export function hunksOf(
  before: Uint8Array | undefined,
  after: Uint8Array | undefined,
  withBody: boolean,
): Hunks {
  const sides = [before, after].map((data) => data && Buffer.from(data.buffer, data.byteOffset, data.length));
  const [old, fresh] = sides.map((data) => data ?? Buffer.alloc(0)) as [Buffer, Buffer];
  const ids = withBody ? sides.map(blobId).join('..') : '';
  if (old.includes(0) || fresh.includes(0)) {
    const body = withBody ? `GIT binary patch\n${literal(fresh)}${literal(old)}` : '';
    return { content: 'binary', added: 0, removed: 0, timedOut: false, body, ids };
  }
  const [a, b] = [old.toString('latin1'), fresh.toString('latin1')];
  const found =
    a && b ? structuredPatch('', '', a, b, '', '', { context: 3, timeout: TIMEOUT_MS })?.hunks : undefined;
  const hunks = found ?? (a === b ? [] : [replacement(a, b)]);
  const count = (sign: string): number =>
    hunks.reduce((sum, { lines }) => sum + lines.filter((line) => line[0] === sign).length, 0);
  return {
    content: isUtf8(old) && isUtf8(fresh) ? 'text' : 'non-utf8',
    added: count('+'),
    removed: count('-'),
    timedOut: Boolean(a && b && !found),
    body: withBody ? hunks.map(format).join('') : '',
    ids,
  };
}

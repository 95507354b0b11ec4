/** Which lines of a file an earlier version had. */
import { Aligner } from './align/align.js';
import { Budget } from './budget.js';
import { encodingOf, withoutBom } from './encoding.js';

const MAX_STEPS = 100_000_000;

/** Without their line ends. Undefined for binary content. */
export function linesIn(bytes: Uint8Array): string[] | undefined {
  const data = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const encoding = encodingOf(data);
  if (!encoding || encoding.width > 2) return undefined;
  const name = encoding.width === 1 ? 'utf-8' : encoding.isBigEndian ? 'utf-16be' : 'utf-16le';
  const lines = new TextDecoder(name).decode(withoutBom(data, encoding)).split(/\r\n|\r|\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** For each line of `after`, its number in `before`, or -1. A change of line ends alone is none. */
export function originsOf(before: Uint8Array, after: Uint8Array): Int32Array {
  const ids = new Map<string, number>();
  const idOf = (line: string): number => ids.get(line) ?? ids.set(line, ids.size).size - 1;
  const [old, fresh] = [before, after].map((data) => Int32Array.from(linesIn(data) ?? [], idOf)) as [
    Int32Array,
    Int32Array,
  ];
  const origins = new Int32Array(fresh.length).fill(-1);
  const edits = Budget.run(MAX_STEPS, (budget) => new Aligner(ids.size, budget).edits(old, fresh));
  let [from, to] = [0, 0];
  for (const edit of edits ? [...edits, { from: [0, 0], to: [fresh.length, 0] }] : []) {
    while (to < edit.to[0]!) origins[to++] = from++;
    [from, to] = [edit.from[1]!, edit.to[1]!];
  }
  return origins;
}

/** Reads a JSON object that a person has written. It may have comments and trailing commas. */
import * as momoa from '@humanwhocodes/momoa';
import { messageOf } from './errors.js';
import { nearest, suggesting } from './nearest.js';

type Position = Pick<momoa.Location, 'line' | 'column'>;

/** What is wrong with a file, and where. */
export class JsonFault extends Error {
  constructor(
    { line, column }: Position,
    cause: string,
    readonly hint: string,
  ) {
    super(`line ${line}, column ${column}: ${cause}`);
  }
}

export interface Member {
  /** The key as the file spells it. */
  written: string;
  value: unknown;
  /** Where the value starts, or that item of it. */
  at: (item?: number) => Position;
}

/** UTF-8, or UTF-16 with a BOM, which Windows writes. Anything else gives undefined. */
export function decoded(bytes: Uint8Array): string | undefined {
  const encoding = { 0xff: 'utf-16le', 0xfe: 'utf-16be' }[bytes[0] ?? 0] ?? 'utf-8';
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

/** Not as JSON5, which would silently drop the backslash from `"\d"`. */
function parse(text: string): momoa.ValueNode {
  try {
    return momoa.parse(text, { mode: 'jsonc', allowTrailingCommas: true }).body;
  } catch (error) {
    if (error instanceof RangeError)
      throw new JsonFault({ line: 1, column: 1 }, 'it is nested too deeply', 'correct it');
    const cause = messageOf(error).replace(/(?: found)?\.? \(\d+:\d+\)$/, '');
    const hint =
      'write {"key": "value"}, with plain double quotes, commas between items, and // before comments';
    throw new JsonFault(error as Position, `not JSON (${cause})`, hint);
  }
}

function folded(key: string): string {
  return key.replace(/[\s_-]/g, '').toLowerCase();
}

/** By which of `keys` each one is, in whatever case and with whatever between its words. `noun` is what a key is called. */
export function membersOf(text: string, keys: string[], noun: string): Map<string, Member> {
  const [root, members] = [parse(text), new Map<string, Member>()];
  const known = `the ${noun}s are ${keys.join(', ')}`;
  if (root.type !== 'Object') throw new JsonFault(root.loc.start, 'it is not a JSON object', known);
  for (const { name, value, loc } of root.members) {
    const written = (name as momoa.StringNode).value;
    const key = keys.find((one) => folded(one) === folded(written));
    if (key === undefined) {
      const hint = suggesting(nearest(written, keys), known);
      throw new JsonFault(loc.start, `there is no ${noun} '${written.slice(0, 80)}'`, hint);
    }
    if (members.has(key)) throw new JsonFault(loc.start, `the ${noun} '${key}' is there twice`, 'keep one');
    const items = value.type === 'Array' ? value.elements : [];
    members.set(key, {
      written,
      value: momoa.evaluate(value),
      at: (item = -1) => (items[item] ?? value).loc.start,
    });
  }
  return members;
}

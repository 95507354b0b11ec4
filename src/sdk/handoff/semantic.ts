/** Reads the JSON file of `save --semantic`. */
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import * as momoa from '@humanwhocodes/momoa';
import { EpochfsError, messageOf } from '../../system/errors.js';
import { type ClaimOptions, faultOf, LIST_FIELDS, SINGLE_FIELDS } from './claims.js';

type Position = Pick<momoa.Location, 'line' | 'column'>;

const MAX_BYTES = 1 << 20;

const FIELDS = new Map(
  [...SINGLE_FIELDS, ...LIST_FIELDS, 'tests'].map((field) => [
    field.replace(/[A-Z]/g, '_$&').toLowerCase(),
    field,
  ]),
);
const KEYS = `the keys are ${[...FIELDS.keys()].join(', ')}`;

async function textOf(path: string): Promise<string> {
  const refuse = (cause: string, hint: string): never => {
    throw new EpochfsError('INVALID_ARGUMENT', `the semantic file ${path} ${cause}`, hint);
  };
  const source = fs.createReadStream(path, { end: MAX_BYTES, fd: path === '-' ? 0 : undefined });
  const bytes = await buffer(source).catch((error: unknown) =>
    refuse(`cannot be read: ${messageOf(error)}`, 'check the path'),
  );
  if (bytes.length > MAX_BYTES) refuse(`is larger than the limit of ${MAX_BYTES} bytes`, 'shorten it');
  if (!isUtf8(bytes) || bytes.includes(0)) refuse('is not UTF-8 text', 'save it as UTF-8');
  return new TextDecoder().decode(bytes);
}

function refuseAt(path: string, { line, column }: Position, cause: string, hint: string): never {
  throw new EpochfsError('INVALID_ARGUMENT', `${path}, line ${line}, column ${column}: ${cause}`, hint);
}

function parse(path: string, text: string): momoa.ValueNode {
  try {
    return momoa.parse(text).body;
  } catch (error) {
    if (error instanceof RangeError) refuseAt(path, { line: 1, column: 1 }, 'it is nested too deeply', KEYS);
    const cause = messageOf(error).replace(/(?: found)?\.? \(\d+:\d+\)$/, '');
    const hint = 'JSON has double quotes, no comments, and no comma after the last item';
    return refuseAt(path, error as Position, `not JSON (${cause})`, hint);
  }
}

/** `-` is standard input. */
export async function readSemantic(path: string): Promise<ClaimOptions> {
  const root = parse(path, await textOf(path));
  if (root.type !== 'Object') refuseAt(path, root.loc.start, 'it must be one JSON object', KEYS);
  const claims: Record<string, unknown> = {};
  for (const { name, value, loc } of root.members) {
    const key = (name as momoa.StringNode).value;
    const field = FIELDS.get(key) ?? refuseAt(path, loc.start, `unknown key '${key.slice(0, 80)}'`, KEYS);
    if (field in claims) refuseAt(path, loc.start, `the key '${key}' is there twice`, 'join the two');
    const found = faultOf(field, (claims[field] = momoa.evaluate(value)));
    if (!found) continue;
    const item = value.type === 'Array' ? value.elements[found.item ?? -1] : undefined;
    refuseAt(path, (item ?? value).loc.start, `'${key}' ${found.fault}`, 'correct it, or leave it out');
  }
  return claims;
}

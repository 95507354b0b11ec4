/** Reads the JSON file of `save --semantic`. */
import fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { EpochfsError, messageOf } from '../../system/errors.js';
import { decoded, JsonFault, membersOf } from '../../system/json-file.js';
import { expandTilde } from '../../system/tilde.js';
import { type ClaimOptions, faultOf, LIST_FIELDS, SINGLE_FIELDS } from './claims.js';

const MAX_BYTES = 1 << 20;

const FIELDS = new Map(
  [...SINGLE_FIELDS, ...LIST_FIELDS, 'tests'].map((field) => [
    field.replace(/[A-Z]/g, '_$&').toLowerCase(),
    field,
  ]),
);

async function textOf(path: string): Promise<string> {
  const refuse = (cause: string, hint: string): never => {
    throw new EpochfsError('INVALID_ARGUMENT', `the semantic file ${path} ${cause}`, hint);
  };
  const source = fs.createReadStream(expandTilde(path), { end: MAX_BYTES, fd: path === '-' ? 0 : undefined });
  const bytes = await buffer(source).catch((error: unknown) =>
    refuse(`cannot be read: ${messageOf(error)}`, 'check the path'),
  );
  if (bytes.length > MAX_BYTES) refuse(`is larger than the limit of ${MAX_BYTES} bytes`, 'shorten it');
  return decoded(bytes) ?? refuse('is not UTF-8 text', 'save it as UTF-8');
}

/** A string stands for a list of one, and an empty string for nothing. */
function valueOf(field: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (value.trim() === '') return null;
  return SINGLE_FIELDS.some((single) => single === field) ? value : [value];
}

/** A model often puts a Markdown fence around its JSON. The lines keep their numbers. */
function unfenced(text: string): string {
  return text.replace(/^([ \t\r\n]*)```\w*([^]*)```\s*$/, '$1$2');
}

function claimsIn(text: string): ClaimOptions {
  const claims: Record<string, unknown> = {};
  for (const [key, { value, at }] of membersOf(unfenced(text), [...FIELDS.keys()], 'key')) {
    const field = FIELDS.get(key)!;
    const found = faultOf(field, (claims[field] = valueOf(field, value)));
    if (found) throw new JsonFault(at(found.item), `'${key}' ${found.fault}`, 'correct it, or leave it out');
  }
  return claims;
}

/** `-` is standard input. */
export async function readSemantic(path: string): Promise<ClaimOptions> {
  try {
    return claimsIn(await textOf(path));
  } catch (error) {
    if (!(error instanceof JsonFault)) throw error;
    throw new EpochfsError('INVALID_ARGUMENT', `${path}, ${error.message}`, error.hint);
  }
}

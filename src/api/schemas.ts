/** What each kind of field accepts. The validator is slow to load, so the commands and the SDK never import this. */
import { z } from 'zod';
import { A_DURATION, parseLifetime } from '../system/durations.js';
import { EpochfsError } from '../system/errors.js';
import type { Field, FieldKind } from './fields.js';
import { isNestedTooDeeply, MAX_ITEMS, NESTED_TOO_DEEPLY } from './limits.js';
import { fieldsOf, type Surface } from './operation.js';
import { type OperationName, operations } from './operations/index.js';

const [WORD_BYTES, SESSION_BYTES, PATH_BYTES] = [4096, 256, 65_536];
const MAX_PIDS = 4096;

function text(maxBytes: number): z.ZodString {
  return z
    .string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be a string') })
    .refine((value) => Buffer.byteLength(value) <= maxBytes, `is longer than the limit of ${maxBytes} bytes`);
}

function word(maxBytes: number): z.ZodString {
  return text(maxBytes).min(1, 'is empty');
}

function list(item: z.ZodType, min = 0, max = MAX_ITEMS): z.ZodType {
  return z.array(item).min(min, 'is empty').max(max, `has more than the limit of ${max} items`);
}

const KINDS: Record<FieldKind, (field: Field, surface?: Surface) => z.ZodType> = {
  flag: () => z.boolean(),
  integer: ({ min = 0, max = Number.MAX_SAFE_INTEGER }) =>
    z.int().min(min, `is less than ${min}`).max(max, `is more than the limit of ${max}`),
  seconds: () => z.number().positive(),
  duration: () =>
    text(WORD_BYTES).refine((value) => parseLifetime(value) !== undefined, `is not ${A_DURATION}`),
  json: ({ maxBytes = WORD_BYTES }) =>
    z
      .unknown()
      .refine((value) => !isNestedTooDeeply(value), { error: NESTED_TOO_DEEPLY, abort: true })
      .refine(
        (value) => value !== undefined && Buffer.byteLength(JSON.stringify(value)) <= maxBytes,
        `is longer than the limit of ${maxBytes} bytes`,
      ),
  text: ({ maxBytes = WORD_BYTES }) => text(maxBytes),
  word: ({ maxBytes = WORD_BYTES }) => word(maxBytes),
  words: () => list(z.string().min(1, 'is empty')),
  choice: ({ choices }) => z.enum(choices!),
  ref: () => word(WORD_BYTES),
  session: () =>
    text(SESSION_BYTES).refine(
      (id) => id.trim() !== '' && !/[\p{Cc}\p{Cs}]/u.test(id),
      'is blank or contains a control character',
    ),
  path: () => word(PATH_BYTES),
  // To the SDK an empty list means the whole tree, which a page or a model that lost its selection does not mean.
  paths: ({ min, max }, surface) => list(word(PATH_BYTES), surface ? 1 : min, max),
  directory: () => text(WORD_BYTES).regex(/^\/[^\0]*$/, 'must be an absolute path'),
  pids: () => list(z.int(), 0, MAX_PIDS),
};

function schemaOf(field: Field, surface: Surface | undefined): z.ZodType {
  const schema = KINDS[field.kind](field, surface).describe(field.help);
  return field.required
    ? schema
    : field.default === undefined
      ? schema.optional()
      : schema.default(field.default);
}

/** A schema for each field that a surface offers. Without a surface, for all that the server takes. */
export function shapeOf(name: OperationName, surface?: Surface): Record<string, z.ZodType> {
  return Object.fromEntries(
    fieldsOf(operations[name], surface).map(([key, field]) => [key, schemaOf(field, surface)]),
  );
}

export function parsed<T>(schema: z.ZodType<T>, value: unknown, hint: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const { path, message } = error.issues[0]!;
  throw new EpochfsError('INVALID_ARGUMENT', `${path.join('.') || 'request'}: ${message}`, hint);
}

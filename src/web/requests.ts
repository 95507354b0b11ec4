/** Reads a request's query or body, and checks it against the schemas of its fields. */
import type { Context } from 'hono';
import { z } from 'zod';
import { parsed } from '../api/schemas.js';
import { Client } from '../sdk/client.js';
import { EpochfsError } from '../system/errors.js';
import { repeatKeyOf } from './repeats.js';

const HINT = 'see docs/reference/http.md';

type Shape = Record<string, z.ZodType>;

function jsonOf(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new EpochfsError('INVALID_ARGUMENT', `${what} is not JSON: ${(error as Error).message}`, HINT);
  }
}

/** A query holds only text. A value that does not read as its field's type stays text, and is refused as that. */
function fromQuery(values: string[], schema: z.ZodType | undefined): unknown {
  const [text = ''] = values;
  const { type } = schema ? z.toJSONSchema(schema, { io: 'input' }) : {};
  if (schema && type === undefined) return jsonOf(text, 'the query');
  if (type === 'array') return values;
  if (type === 'boolean') return z.stringbool().safeParse(text).data ?? text;
  return type === 'integer' && /^\d+$/.test(text) ? Number(text) : text;
}

/** On a connection of its own, so that what the server does for a request stops if that is abandoned, unless it may be repeated. */
export function forRequest<T>(
  { place }: Client,
  c: Context,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const client = new Client(place);
  return (repeatKeyOf(c) ? use(client) : client.until(c.req.raw.signal, use)).finally(() => client.close());
}

export function queryOf<T>(c: Context, shape: Shape): T {
  const { in: directory, ...queries } = c.req.queries();
  const entries = Object.entries(queries).map(([key, values]) => [
    key,
    fromQuery(values, Object.hasOwn(shape, key) ? shape[key] : undefined),
  ]);
  return parsed(z.strictObject(shape), Object.fromEntries(entries), HINT) as T;
}

export async function bodyOf<T>(c: Context, shape: Shape): Promise<T> {
  const body = (await c.req.text()).trim() || '{}';
  return parsed(z.strictObject(shape), jsonOf(body, 'the body'), HINT) as T;
}

/** Reads a request's query or body, and checks it against the schemas of its fields. */
import type { Context } from 'hono';
import { z } from 'zod';
import { parsed } from '../api/schemas.js';
import { Client } from '../sdk/client.js';
import { EpochfsError } from '../system/errors.js';

const HINT = 'see docs/reference/http.md';

type Shape = Record<string, z.ZodType>;

/** A query holds only text. A value that does not read as its field's type stays text, and is refused as that. */
function fromQuery(values: string[], schema: z.ZodType | undefined): unknown {
  const [text = ''] = values;
  const { type } = schema ? z.toJSONSchema(schema, { io: 'input' }) : {};
  if (type === 'array') return values;
  if (type === 'boolean') return z.stringbool().safeParse(text).data ?? text;
  return type === 'integer' && /^\d+$/.test(text) ? Number(text) : text;
}

/** On a connection of its own, so that what the server does for a request stops if that is abandoned. */
export function forRequest<T>(
  { place }: Client,
  c: Context,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const client = new Client(place);
  return client.until(c.req.raw.signal, use).finally(() => client.close());
}

export function queryOf<T>(c: Context, shape: Shape): T {
  const entries = Object.entries(c.req.queries()).map(([key, values]) => [
    key,
    fromQuery(values, Object.hasOwn(shape, key) ? shape[key] : undefined),
  ]);
  return parsed(z.strictObject(shape), Object.fromEntries(entries), HINT) as T;
}

export async function bodyOf<T>(c: Context, shape: Shape): Promise<T> {
  const body = (await c.req.text()).trim() || '{}';
  try {
    return parsed(z.strictObject(shape), JSON.parse(body), HINT) as T;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new EpochfsError('INVALID_ARGUMENT', `the body is not JSON: ${error.message}`, HINT);
  }
}

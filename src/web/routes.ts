/** The HTTP API. The workspace's server checks lengths, names and paths; the schemas here give the shapes. */
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { streamSSE } from 'hono/streaming';
import { z } from 'zod';
import type { DiffStat } from '../api/results/history.js';
import type { Client } from '../sdk/client.js';
import { withMetadata } from '../sdk/history.js';
import { EpochfsError } from '../system/errors.js';
import type { Backend } from './backend.js';
import { sendEvents } from './events.js';
import { HttpError } from './failures.js';
import { goBack, preview } from './undo.js';
import type { DiffPage, Usage } from './shapes.js';

const MAX_BODY_BYTES = 1 << 20;
const PAGE_FILES = 1000;
const LARGEST = 10;

const text = z.string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be a string') });
const [optional, flag, switched] = [text.optional(), z.boolean().optional(), z.stringbool().optional()];
/** To the SDK an empty list means the whole tree, which a client that lost its selection does not mean. */
const paths = z.array(text).min(1, 'is empty').optional();
const count = text.regex(/^\d{1,9}$/, 'must be a whole number').transform(Number);
const cursor = text
  .regex(/^epoch\/\d{1,15}$/, 'must be the id of a checkpoint')
  .transform((id) => Number(id.split('/')[1]));
const confirmation = { session: optional, expect: optional, force: flag };

const QUERIES = {
  checkpoints: z.strictObject({ session: optional, before: cursor.optional(), limit: count.optional() }),
  diff: z.strictObject({
    ...{ from: text, to: text.default('live'), session: optional, paths, all: switched, snapshot: optional },
    ...{ filter: text.default(''), offset: count.default(0), limit: count.default(PAGE_FILES) },
  }),
  file: z.strictObject({ ref: text, path: text }),
  verify: z.strictObject({ ref: text }),
  usage: z.strictObject({ largest: switched }),
  preview: z.discriminatedUnion('action', [
    z.strictObject({ action: z.literal('rewind'), ref: text, paths, session: optional }),
    z.strictObject({
      action: z.enum(['undo', 'redo']),
      steps: count.optional(),
      session: optional,
    }),
  ]),
};

const BODIES = {
  rewind: z.strictObject({ ref: text, paths, ...confirmation }),
  step: z.strictObject({ steps: z.number().optional(), ...confirmation }),
  checkpoint: z.strictObject({ name: optional, message: optional, pin: flag }),
  pin: z.strictObject({ ref: text, pinned: z.boolean() }),
  fork: z.strictObject({ path: text.startsWith('/', 'must be absolute'), from: optional }),
};

function invalid(message: string): EpochfsError {
  return new EpochfsError('INVALID_ARGUMENT', message, 'see docs/http-api.md');
}

function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw invalid(`${error.issues[0]!.path.join('.') || 'request'}: ${error.issues[0]!.message}`);
}

function queryOf<T>(c: Context, schema: z.ZodType<T>): T {
  const listed = c.req.queries('paths');
  return checked(schema, { ...c.req.query(), ...(listed && { paths: listed }) });
}

async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const body = (await c.req.text()).trim() || '{}';
  try {
    return checked(schema, JSON.parse(body));
  } catch (error) {
    throw error instanceof SyntaxError ? invalid(`the body is not JSON: ${error.message}`) : error;
  }
}

function pageOf({ files, ...totals }: DiffStat, filter: string, offset: number, limit: number): DiffPage {
  const wanted = filter.toLowerCase();
  const matches = wanted ? files.filter(({ path }) => path.toLowerCase().includes(wanted)) : files;
  const counts = { fileCount: files.length, matchCount: matches.length, offset };
  return { ...totals, ...counts, files: matches.slice(offset, offset + limit) };
}

async function usage(client: Client, largest = false): Promise<Usage> {
  const { liveBytes, historyBytes, deduplicatedBytes, compressedBytes, originalsBytes, storeBytes } =
    await client.call('status', {});
  const sizes = { liveBytes, historyBytes, deduplicatedBytes, compressedBytes, originalsBytes, storeBytes };
  if (!largest) return sizes;
  const { checkpoints, paths } = await client.call('du', {});
  checkpoints.sort((a, b) => b.addedBytes - a.addedBytes);
  return { ...sizes, checkpoints: checkpoints.slice(0, LARGEST), paths: paths.slice(0, LARGEST) };
}

function reading(backend: Backend): Hono {
  const { client } = backend;
  return new Hono()
    .get('/checkpoints', async (c) => c.json(await client.call('timeline', queryOf(c, QUERIES.checkpoints))))
    .get('/diff', async (c) => {
      const { filter, offset, limit, snapshot, ...params } = queryOf(c, QUERIES.diff);
      const stat = await backend.diff(params, snapshot, c.req.raw.signal);
      return c.json(pageOf(stat, filter, offset, limit));
    })
    .get('/file', async (c) =>
      c.body(await backend.read(queryOf(c, QUERIES.file), c.req.raw.signal), 200, {
        'Content-Type': 'application/octet-stream',
        'Content-Disposition': 'attachment',
      }),
    )
    .get('/preview', async (c) => c.json(await preview(client, queryOf(c, QUERIES.preview))))
    .get('/verify', async (c) => c.json(await backend.workspace.verify(queryOf(c, QUERIES.verify).ref)))
    .get('/usage', async (c) => c.json(await usage(client, queryOf(c, QUERIES.usage).largest)))
    .get('/events', (c) => streamSSE(c, (stream) => sendEvents(client, stream)));
}

function changing({ client }: Backend): Hono {
  const onError = (): never => {
    throw new HttpError('TOO_LARGE', 'the body is larger than 1 MiB', 'send less');
  };
  return new Hono()
    .post('*', bodyLimit({ maxSize: MAX_BODY_BYTES, onError }))
    .post('/rewind', async (c) => c.json(await goBack(client, 'rewind', await bodyOf(c, BODIES.rewind))))
    .post('/undo', async (c) => c.json(await goBack(client, 'undo', await bodyOf(c, BODIES.step))))
    .post('/redo', async (c) => c.json(await goBack(client, 'redo', await bodyOf(c, BODIES.step))))
    .post('/checkpoint', async (c) =>
      c.json(withMetadata(await client.call('checkpoint', await bodyOf(c, BODIES.checkpoint)))),
    )
    .post('/pin', async (c) => c.json(withMetadata(await client.call('pin', await bodyOf(c, BODIES.pin)))))
    .post('/fork', async (c) => c.json(await client.call('fork', await bodyOf(c, BODIES.fork))));
}

export function apiRoutes(backend: Backend): Hono {
  return new Hono().route('/', reading(backend)).route('/', changing(backend));
}

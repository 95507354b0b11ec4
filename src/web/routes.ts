/** The HTTP API. Most operations are a route as they are declared; the rest of the routes shape theirs for a page. */
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { streamSSE } from 'hono/streaming';
import type { z } from 'zod';
import { isOffered, type Operation, spelled } from '../api/operation.js';
import { type Input, type OperationName, operations } from '../api/operations/index.js';
import type { DiffStat } from '../api/results/index.js';
import { shapeOf } from '../api/schemas.js';
import type { Client } from '../sdk/client.js';
import type { Backend } from './backend.js';
import { sendEvents } from './events.js';
import { HttpError } from './failures.js';
import { bodyOf, forRequest, queryOf } from './requests.js';
import { ACTIONS, type paging, shaped } from './shaped-routes.js';
import type { DiffPage, Usage } from './shapes.js';
import { undoRoutes, whenIdle } from './undo.js';

const MAX_BODY_BYTES = 1 << 20;
const LARGEST = 10;

/** These have routes of their own in `shaped`. */
const SHAPED: OperationName[] = ['diff', ...Object.values(ACTIONS)];

/** The operations that are a route as they are declared. One that only reads is a GET, and any other a POST. */
export function plainRoutes(): { method: 'GET' | 'POST'; path: string; name: OperationName }[] {
  return (Object.entries(operations) as [OperationName, Operation][])
    .filter(
      ([name, one]) => isOffered(one, 'http') && !one.inClient && !one.streams && !SHAPED.includes(name),
    )
    .map(([name, { effect }]) => ({
      method: effect === 'reads' ? 'GET' : 'POST',
      path: `/${spelled(name, '-')}`,
      name,
    }));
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

async function diffPage(backend: Backend, c: Context): Promise<DiffPage> {
  type Query = Input<'diffStat'> & z.output<z.ZodObject<typeof paging>>;
  const query = queryOf<Query>(c, shaped['GET /diff'].input);
  const { filter, offset, limit, snapshot, ...input } = query;
  return pageOf(await backend.diff(input, snapshot, c.req.raw.signal), filter, offset, limit);
}

function reading(backend: Backend): Hono {
  const { client } = backend;
  return new Hono()
    .get('/checkpoints', async (c) =>
      c.json(await client.call('timeline', queryOf(c, shaped['GET /checkpoints'].input))),
    )
    .get('/diff', async (c) => c.json(await diffPage(backend, c)))
    .get('/file', async (c) =>
      c.body(await backend.read(queryOf(c, shaped['GET /file'].input), c.req.raw.signal), 200, {
        'Content-Type': 'application/octet-stream',
        'Content-Disposition': 'attachment',
      }),
    )
    .get('/verify', async (c) => {
      const { ref, ...options } = queryOf<Input<'verify'>>(c, shaped['GET /verify'].input);
      return c.json(await backend.workspace.verify(ref, options));
    })
    .get('/usage', async (c) => {
      const { largest } = queryOf<{ largest?: boolean }>(c, shaped['GET /usage'].input);
      return c.json(await forRequest(client, c, (own) => usage(own, largest)));
    })
    .get('/events', (c) => streamSSE(c, (stream) => sendEvents(client, stream)));
}

function declared(client: Client): Hono {
  const app = new Hono();
  for (const { method, path, name } of plainRoutes()) {
    const shape = shapeOf(name, 'http');
    app.on(method, path, async (c) => {
      const input = method === 'GET' ? queryOf<object>(c, shape) : await bodyOf<object>(c, shape);
      return c.json(
        await forRequest(client, c, (own) => own.call(name as 'status', { ...input, ...whenIdle(name) })),
      );
    });
  }
  return app;
}

export function apiRoutes(backend: Backend): Hono {
  const onError = (): never => {
    throw new HttpError('TOO_LARGE', 'the body is larger than 1 MiB', 'send less');
  };
  return new Hono()
    .post('*', bodyLimit({ maxSize: MAX_BODY_BYTES, onError }))
    .route('/', reading(backend))
    .route('/', undoRoutes(backend.client))
    .route('/', declared(backend.client));
}

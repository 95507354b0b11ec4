/** The HTTP API. Most operations are a route as they are declared; the rest of the routes shape theirs for a page. */
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { streamSSE } from 'hono/streaming';
import type { z } from 'zod';
import { isOffered, type Operation, spelled } from '../api/operation.js';
import { type Input, type OperationName, operations } from '../api/operations/index.js';
import { shapeOf } from '../api/schemas.js';
import type { Client } from '../sdk/client.js';
import { fsck } from '../sdk/fsck.js';
import { resume } from '../sdk/handoff/resume.js';
import { save } from '../sdk/handoff/save.js';
import { verify } from '../sdk/handoff/verify.js';
import { restart } from '../sdk/restart.js';
import type { Backend } from './backend.js';
import { pageOf, summarized } from './change-pages.js';
import { sendEvents } from './events.js';
import { sendArchive } from './export.js';
import { HttpError } from './failures.js';
import { forkRoutes } from './forks.js';
import { sendMetrics } from './metrics.js';
import { checkRemoteOf, cloneRoute } from './remotes.js';
import { answerRepeats } from './repeats.js';
import { bodyOf, forRequest, queryOf } from './requests.js';
import { type paging, shaped } from './shaped-routes.js';
import type { ChangePage, DiffPage } from './shapes.js';
import { undoRoutes, whenIdle } from './undo.js';
import { usage } from './usage.js';

const MAX_BODY_BYTES = 1 << 20;

/** These have routes of their own in `shaped`. */
const SHAPED: OperationName[] = ['diff', 'revert', 'undo', 'redo', 'fork', 'export', 'fsck', 'restart'];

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

type Paged<T> = T & z.output<z.ZodObject<typeof paging>>;

async function diffPage(backend: Backend, c: Context): Promise<DiffPage> {
  const query = queryOf<Paged<Input<'diffStat'>>>(c, shaped['GET /diff'].input);
  const { filter, offset, limit, snapshot, ...input } = query;
  const stat = await backend.diff(c, input, snapshot);
  return { ...stat, fileCount: stat.files.length, ...pageOf(stat.files, query) };
}

async function changePage(backend: Backend, c: Context): Promise<ChangePage> {
  const query = queryOf<Paged<Input<'listChanges'>>>(c, shaped['GET /changes'].input);
  const { from, to, session, folder } = query;
  const subject = { from, to, session, folder };
  const listing = await backend.listings.get(backend.clientFor(c), subject, query, c.req.raw.signal);
  const summary = summarized(listing, session, folder);
  return { ...summary, ...pageOf(summary.files, query) };
}

function reading(backend: Backend): Hono {
  const ask = <T>(c: Context, use: (client: Client) => Promise<T>): Promise<T> =>
    forRequest(backend.clientFor(c), c, use);
  return new Hono()
    .get('/checkpoints', async (c) =>
      c.json(await ask(c, (own) => own.call('timeline', queryOf(c, shaped['GET /checkpoints'].input)))),
    )
    .get('/diff', async (c) => c.json(await diffPage(backend, c)))
    .get('/changes', async (c) => c.json(await changePage(backend, c)))
    .get('/sides', async (c) =>
      c.json(await ask(c, (own) => own.call('fileSides', queryOf(c, shaped['GET /sides'].input)))),
    )
    .get('/file', async (c) =>
      c.body(await backend.read(c, queryOf(c, shaped['GET /file'].input)), 200, {
        'Content-Type': 'application/octet-stream',
        'Content-Disposition': 'attachment',
      }),
    )
    .get('/verify', async (c) =>
      c.json(await ask(c, (own) => verify(own, queryOf(c, shaped['GET /verify'].input)))),
    )
    .get('/resume', async (c) =>
      c.json(await ask(c, (own) => resume(own, queryOf(c, shaped['GET /resume'].input)))),
    )
    .get('/export', (c) => sendArchive(backend, c))
    .get('/usage', async (c) =>
      c.json(await ask(c, (own) => usage(own, queryOf(c, shaped['GET /usage'].input)))),
    )
    .get('/metrics', (c) => sendMetrics(backend, c))
    .get('/events', (c) => streamSSE(c, (stream) => sendEvents(backend.client, stream)));
}

/** The SDK has a part of its own in these. */
function withSdk(backend: Backend): Hono {
  const app = new Hono();
  for (const [name, carryOut] of [
    ['save', save],
    ['fsck', fsck],
    ['restart', restart],
  ] as const) {
    app.post(`/${name}`, async (c) => {
      const input = await bodyOf<object>(c, shaped[`POST /${name}`].input);
      return c.json(await forRequest<object>(backend.clientFor(c), c, (own) => carryOut(own, input)));
    });
  }
  return app;
}

function declared(backend: Backend): Hono {
  const app = new Hono();
  for (const { method, path, name } of plainRoutes()) {
    const shape = shapeOf(name, 'http');
    app.on(method, path, async (c) => {
      const input = method === 'GET' ? queryOf<object>(c, shape) : await bodyOf<object>(c, shape);
      return c.json(
        await forRequest(backend.clientFor(c), c, async (own) => {
          await checkRemoteOf(own, name, input);
          return own.call(name as 'status', { ...input, ...whenIdle(name) });
        }),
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
    .post('*', bodyLimit({ maxSize: MAX_BODY_BYTES, onError }), answerRepeats())
    .route('/', reading(backend))
    .route('/', undoRoutes(backend))
    .route('/', forkRoutes(backend))
    .route('/', cloneRoute(backend))
    .route('/', withSdk(backend))
    .route('/', declared(backend));
}

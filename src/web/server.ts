/** Serves the review page and its API on the loopback interface. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import type { Workspace } from '../sdk/workspace.js';
import { codeOf, EpochfsError } from '../system/errors.js';
import { packagePath } from '../system/package.js';
import { Backend } from './backend.js';
import { answerFailure, HttpError } from './failures.js';
import { apiGuard, hostGuard, isSecret, securityHeaders } from './guards.js';
import { isOwnUser } from './peer.js';
import { apiRoutes } from './routes.js';

export interface Address {
  origin: string;
  token: string;
  url: string;
  /** Leads to `url` once, and only for our own user. It is for a browser's command line, which every user of the machine can read. */
  launchUrl: string;
}

/** A browser keeps the page's settings for each port, so the port should not change without need. */
const USUAL_PORT = 7419;
const ASSETS = {
  'index.html': 'text/html; charset=utf-8',
  'main.js': 'text/javascript; charset=utf-8',
  'worker.js': 'text/javascript; charset=utf-8',
  'main.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
};

async function listen(port: number | undefined): Promise<Server> {
  const server = createServer().listen(port ?? USUAL_PORT, '127.0.0.1');
  try {
    await once(server, 'listening');
    return server;
  } catch (error) {
    const cause = { EADDRINUSE: 'is in use', EACCES: 'is only for root' }[codeOf(error) ?? ''];
    if (!cause) throw error;
    if (port === undefined) return listen(0);
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `port ${port} ${cause}`,
      'choose another, or leave --port out',
    );
  }
}

function secret(): string {
  return randomBytes(24).toString('base64url');
}

function createApp(backend: Backend, token: string, ticket: string | null, framers: string[]): Hono {
  const app = new Hono().use(securityHeaders(framers), hostGuard).use('/api/*', apiGuard(token));
  for (const [name, type] of Object.entries(ASSETS)) {
    app.get(name === 'index.html' ? '/' : `/${name}`, async (c) =>
      c.body(await readFile(packagePath(`dist/web/page/${name}`)), 200, { 'Content-Type': type }),
    );
  }
  app.get('/launch', async (c) => {
    const isOwn = await isOwnUser((c.env as HttpBindings).incoming.socket);
    if (!isOwn || ticket === null || !isSecret(c.req.query('ticket'), ticket)) return c.redirect('/');
    ticket = null;
    return c.redirect(`/#token=${token}`);
  });
  return app
    .route('/api', apiRoutes(backend))
    .onError(answerFailure)
    .notFound((c) => {
      const message = `there is no route ${c.req.method} ${c.req.path}`;
      return answerFailure(new HttpError('NO_SUCH_ROUTE', message, 'see docs/reference/http.md'), c);
    });
}

/** Serves until the process ends. `framers` are the origins that may show the page in a frame. */
export async function serve(
  workspace: Workspace,
  port: number | undefined,
  framers: string[],
): Promise<Address> {
  const [token, ticket] = [secret(), secret()];
  const answer = getRequestListener(createApp(new Backend(workspace), token, ticket, framers).fetch);
  const server = (await listen(port)).on('request', (request, response) => void answer(request, response));
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { origin, token, url: `${origin}/#token=${token}`, launchUrl: `${origin}/launch?ticket=${ticket}` };
}

/** Making and closing forks, as the HTTP API offers that. */
import { dirname, resolve } from 'node:path';
import { Hono } from 'hono';
import type { Input } from '../api/operations/index.js';
import type { UnmountResult } from '../api/results/index.js';
import { canonical } from '../home/paths.js';
import type { Client } from '../sdk/client.js';
import { EpochfsError } from '../system/errors.js';
import { isWithin } from '../system/mounts.js';
import { expandTilde } from '../system/tilde.js';
import type { Backend } from './backend.js';
import { bodyOf, forRequest } from './requests.js';
import { shaped } from './shaped-routes.js';

interface Closing {
  discard?: boolean;
  expect?: string;
}

/** A relative path starts at the workspace. No fork can lie in there, so one that stays inside means a place beside it. */
function directoryFor(typed: string, workspace: string): string {
  const path = expandTilde(typed);
  const inside = resolve(workspace, path);
  return canonical(isWithin(workspace, inside) ? resolve(dirname(workspace), path) : inside);
}

async function close(client: Client, { discard, expect }: Closing): Promise<UnmountResult> {
  const { path, branch } = client.place;
  if (branch === undefined)
    throw new EpochfsError('INVALID_ARGUMENT', `${path} is not a fork`, 'name one with `in`');
  const [open] = await client.call('openTurns', {});
  if (open)
    throw new EpochfsError(
      'TURN_OPEN',
      `turn ${open.turn} of session ${open.session} is still open`,
      'wait for it to end, or stop the agent',
    );
  if (expect !== undefined && String((await client.call('listChanges', { from: 'live' })).state) !== expect)
    throw new EpochfsError(
      'PREVIEW_OUTDATED',
      'the fork has changed since its changes were listed, so it stays',
      'list them again',
    );
  return client.call('unmount', { discard });
}

export function forkRoutes(backend: Backend): Hono {
  return new Hono()
    .post('/fork', async (c) => {
      const input = await bodyOf<Input<'fork'>>(c, shaped['POST /fork'].input);
      const client = backend.clientFor(c);
      const path = directoryFor(input.path, client.place.path);
      return c.json(await forRequest(client, c, (own) => own.call('fork', { ...input, path })));
    })
    .post('/close-fork', async (c) => {
      const closing = await bodyOf<Closing>(c, shaped['POST /close-fork'].input);
      return c.json(await forRequest(backend.clientFor(c), c, (own) => close(own, closing)));
    });
}

/** Which remotes a caller of the HTTP API may name, and the route that clones. */
import { Hono } from 'hono';
import type { Input, OperationName } from '../api/operations/index.js';
import { remotes as remoteOperations } from '../api/operations/remotes.js';
import { canonical, checkPlace } from '../home/paths.js';
import { Registry } from '../home/registry.js';
import type { Client } from '../sdk/client.js';
import { clone } from '../sdk/remotes.js';
import { EpochfsError } from '../system/errors.js';
import type { Backend } from './backend.js';
import { HttpError } from './failures.js';
import { bodyOf, forRequest } from './requests.js';
import { shaped } from './shaped-routes.js';

interface Naming {
  remote?: string;
  url?: string;
  password?: string;
}

/**
 * The token is for one workspace, while this process's password and AWS credentials may open other projects. So they
 * are used only for the workspace's own remotes.
 */
async function allowedAddress(client: Client, text: string, password: string | undefined): Promise<string> {
  const known = (await client.call('remotes', {})).find(
    ({ name, url }) => name === text || url === text.replace(/\/+$/, ''),
  );
  if (known) return known.url;
  if (text.startsWith('/') && password !== undefined) return text;
  const message = `this workspace has no remote '${text.slice(0, 200)}'`;
  if (text.startsWith('/'))
    throw new EpochfsError('PASSWORD_NEEDED', message, 'give `password` with a new directory');
  if (text.includes('://'))
    throw new HttpError(
      'FORBIDDEN',
      message,
      'add it with `epochfs remote add`; the API adds only directories',
    );
  throw new EpochfsError('REMOTE_NOT_FOUND', message, "give a remote's name, or a directory's absolute path");
}

export async function checkRemoteOf(client: Client, name: OperationName, input: Naming): Promise<void> {
  const text = name in remoteOperations ? (input.url ?? input.remote) : undefined;
  if (text !== undefined) await allowedAddress(client, text, input.password);
}

export function cloneRoute(backend: Backend): Hono {
  return new Hono().post('/clone', async (c) => {
    const input = await bodyOf<Input<'clone'>>(c, shaped['POST /clone'].input);
    const client = backend.clientFor(c);
    const url = await forRequest(client, c, (own) => allowedAddress(own, input.url, input.password));
    const registry = new Registry(client.place.folder.home);
    checkPlace(registry, canonical(input.directory));
    return c.json(await clone(registry, { ...input, url }));
  });
}

/** The client's part of the work with remotes. */
import fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Input } from '../api/operations/index.js';
import type { CloneResult, TransferProgress } from '../api/results/index.js';
import { canonical } from '../home/paths.js';
import type { Place, Registry } from '../home/registry.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { Client, withCallerExempt } from './client.js';
import { detachServer, reentering } from './mounting.js';
import { ensuredPlace } from './places.js';

/** A relative directory starts where this process stands. A remote's name has no slash. */
export function absolute<Text extends string | undefined>(remote: Text, isAddress = false): Text | string {
  const isPath =
    typeof remote === 'string' &&
    !/^\s*[a-z][\w+.-]*:\/\//i.test(remote) &&
    (isAddress || /^\.\.?$|\//.test(remote));
  return isPath && remote !== '' ? resolve(remote) : remote;
}

function placeFor(registry: Registry, path: string): Place {
  if (fs.readdirSync(path).length === 0) return ensuredPlace(registry, path);
  throw new EpochfsError(
    'INVALID_PATH',
    `cannot clone into ${path}: it is not empty`,
    'name a new directory, or run `epochfs pull` in a workspace',
  );
}

/** One that fails removes the directories that it made. */
export async function clone(
  registry: Registry,
  { directory, url, ...options }: Input<'clone'>,
  onProgress?: (progress: TransferProgress) => void,
): Promise<CloneResult> {
  const path = canonical(directory);
  const made = fs.mkdirSync(path, { recursive: true });
  let client: Client | undefined;
  try {
    client = new Client(placeFor(registry, path));
    const input = withCallerExempt({ ...options, url: absolute(url, true) });
    const result = await reentering(path, () => client!.call('becomeClone', input, onProgress));
    await detachServer(client);
    return result;
  } catch (error) {
    for (let at = path; made && at.length >= made.length; at = dirname(at))
      tolerating(['ENOTEMPTY', 'EBUSY'], () => fs.rmdirSync(at));
    throw error;
  } finally {
    await client?.close();
  }
}

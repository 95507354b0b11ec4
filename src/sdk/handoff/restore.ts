import type { Input } from '../../api/operations/index.js';
import type { RestoreResult } from '../../api/results/index.js';
import { canonical } from '../../home/paths.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import type { Client } from '../client.js';
import { intactRecord } from './stored.js';

const SUFFIX_LENGTH = 60;

/** A checkpoint with no handoff has no digest to check. */
async function nameOf(client: Client, ref: string): Promise<string> {
  const { name } = await intactRecord(client, ref).catch(async (error: unknown) => {
    if (codeOf(error) !== 'HANDOFF_NOT_FOUND') throw error;
    return client.call('show', { ref });
  });
  return name;
}

export async function restore(
  client: Client,
  { ref, path, inPlace, force }: Input<'restore'>,
): Promise<RestoreResult> {
  if (inPlace && path !== undefined)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a restore in place takes no path',
      'give only one of the two',
    );
  const name = await nameOf(client, ref);
  if (inPlace)
    return { name, path: client.place.path, rollback: await client.call('rollback', { ref: name, force }) };
  const suffix = name
    .replace(/[^\w.-]+/g, '-')
    .slice(-SUFFIX_LENGTH)
    .replace(/^-/, '');
  const destination = canonical(path ?? `${client.place.path}-${suffix}`);
  const fork = await client.call('fork', { path: destination, from: name, exempt: [process.pid] });
  return { name, path: fork.path, rollback: null };
}

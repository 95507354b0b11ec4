import { checkOptions } from '../checks.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { intactRecord, type Place } from './stored.js';
import type { RestoreOptions, RestoreResult } from './types.js';

const SUFFIX_LENGTH = 60;

/** A checkpoint with no handoff has no digest to check. */
async function nameOf(place: Place, ref: string): Promise<string> {
  const { name } = await intactRecord(place, ref).catch(async (error: unknown) => {
    if (codeOf(error) !== 'HANDOFF_NOT_FOUND') throw error;
    return place.workspace.show(ref);
  });
  return name;
}

export async function restore(place: Place, ref: string, options: RestoreOptions): Promise<RestoreResult> {
  const { workspace } = place;
  const { path, inPlace } = checkOptions(options, ['path', 'inPlace']);
  if (inPlace && path !== undefined)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a restore in place takes no path',
      'give only one of the two',
    );
  const name = await nameOf(place, ref);
  if (inPlace) return { name, path: workspace.path, rollback: await workspace.rollback(name) };
  const suffix = name
    .replace(/[^\w.-]+/g, '-')
    .slice(-SUFFIX_LENGTH)
    .replace(/^-/, '');
  const fork = await workspace.fork(path ?? `${workspace.path}-${suffix}`, { from: name });
  await fork.close();
  return { name, path: fork.path, rollback: null };
}

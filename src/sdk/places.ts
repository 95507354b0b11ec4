/** Which workspace a directory or an id means to the SDK. */
import { existsSync } from 'node:fs';
import { canonical, checkContent, checkPlace, findWorkspace } from '../home/paths.js';
import { type Place, Registry } from '../home/registry.js';
import { EpochfsError } from '../system/errors.js';
import { shellQuote } from '../system/shell.js';
import { checkKeys } from './checks.js';
import type { OpenOptions } from './options.js';

export function registryOf(options: OpenOptions): Registry {
  const { home } = checkKeys(options, ['home']);
  return new Registry(home && canonical(home));
}

function checkNotBlank(directory: unknown): void {
  if (typeof directory !== 'string' || directory.trim() === '')
    throw new EpochfsError('INVALID_PATH', 'the directory is blank, or is not a string', 'name a directory');
}

/** The workspace with this id, or the workspace or fork that holds this directory. */
export function existingPlace(registry: Registry, directoryOrId: string): Place {
  checkNotBlank(directoryOrId);
  const found = findWorkspace(registry, directoryOrId);
  if (found) return found;
  throw new EpochfsError(
    'WORKSPACE_NOT_FOUND',
    `workspace not found: ${directoryOrId === '.' ? canonical('.') : directoryOrId}`,
    existsSync(directoryOrId)
      ? `run \`epochfs mount ${shellQuote(directoryOrId)}\` to make it one, or pick another with -w`
      : '`epochfs status --all` lists the workspaces',
  );
}

/** The workspace or fork at exactly this directory, which is registered if it is new. */
export function ensuredPlace(registry: Registry, directory: string): Place {
  checkNotBlank(directory);
  const path = canonical(directory);
  const known = registry.places().find((place) => place.path === path || place.record.id === directory);
  if (known) return known;
  checkPlace(registry, path);
  checkContent(path);
  return { ...registry.register(path), path };
}

/** Which workspace a directory or an id means to the SDK. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { followMoves } from '../home/moves.js';
import { canonical, checkContent, checkPlace, currentDirectory, findWorkspace } from '../home/paths.js';
import { type Place, Registry } from '../home/registry.js';
import { codeOf, EpochfsError } from '../system/errors.js';
import { groupLockOut } from '../system/lock-out.js';
import { shellQuote } from '../system/shell.js';
import { expandTilde } from '../system/tilde.js';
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

function explainingLockOut<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const lockOut = codeOf(error) === 'EACCES' && groupLockOut(resolve(currentDirectory(), path));
    throw lockOut ? new EpochfsError('IO_ERROR', lockOut.cause, lockOut.fix) : error;
  }
}

/** The workspace with this id, or the workspace or fork that holds this directory. */
export function existingPlace(registry: Registry, directoryOrId: string): Place {
  checkNotBlank(directoryOrId);
  const known = explainingLockOut(directoryOrId, () => findWorkspace(registry, directoryOrId));
  if (known && (known.record.phase === 'covered' || known.record.id === directoryOrId)) return known;
  followMoves(registry, known?.path ?? canonical(directoryOrId));
  const found = findWorkspace(registry, directoryOrId);
  if (found) return found;
  throw new EpochfsError(
    'WORKSPACE_NOT_FOUND',
    `workspace not found: ${directoryOrId === '.' ? canonical('.') : directoryOrId}`,
    existsSync(expandTilde(directoryOrId))
      ? `run \`epochfs mount ${shellQuote(expandTilde(directoryOrId))}\` to make it one, or pick another with -w`
      : '`epochfs status --all` lists the workspaces',
  );
}

/** The workspace or fork at exactly this directory, which is registered if it is new. */
export function ensuredPlace(registry: Registry, directory: string): Place {
  checkNotBlank(directory);
  const path = explainingLockOut(directory, () => canonical(directory));
  followMoves(registry, path);
  const known = registry.places().find((place) => place.path === path || place.record.id === directory);
  if (known) return known;
  checkPlace(registry, path);
  checkContent(path);
  return { ...registry.register(path), path };
}

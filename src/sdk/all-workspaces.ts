/** Mounting and unmounting by name, and for all workspaces at once. */
import type { Failure, MountResult, UnmountResult } from '../api/results/index.js';
import { toFailure } from '../api/wire.js';
import { followMoves } from '../home/moves.js';
import { readLabel } from '../home/originals.js';
import { canonical, findWorkspace, looksLikeId } from '../home/paths.js';
import { isDue } from '../home/folder.js';
import type { Place, Registry } from '../home/registry.js';
import { codeOf, toEpochfsError } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import { checkKeys, checkOptions } from './checks.js';
import { withCallerExempt } from './client.js';
import { reentering } from './mounting.js';
import type { MountOptions, OpenOptions, UnmountOptions } from './options.js';
import { registryOf } from './places.js';
import { promised } from './promised.js';
import { coveredAround, orphanedMounts, rescue } from './rescue.js';
import { Workspace } from './workspace.js';

export type MountOutcome = { id: string; path: string } & ({ result: MountResult } | { error: Failure });
export type Unmounted = { id: string; path: string; result: UnmountResult };
export type UnmountOutcome = Unmounted | { id: string; path: string; error: Failure };

/** Those that were left mounted, wherever they are now. */
function duePlaces(registry: Registry): Place[] {
  const due = (): Place[] =>
    registry.places().filter(({ record, path }) => path !== record.path || isDue(record));
  for (const { path } of due()) followMoves(registry, path);
  return due();
}

function failed(
  place: { id: string; path: string },
  error: unknown,
): { id: string; path: string; error: Failure } {
  return { ...place, error: toFailure(toEpochfsError(error)) };
}

/** Mounts every workspace and fork that was left mounted, as before a reboot. One that fails does not stop the rest. */
export async function mountAll(
  options: OpenOptions & Pick<MountOptions, 'force' | 'exempt'> = {},
): Promise<MountOutcome[]> {
  const { home, force, exempt } = checkKeys(options, ['home', 'force', 'exempt']);
  const due = await promised(() => duePlaces(registryOf({ home })));
  const outcomes: MountOutcome[] = [];
  for (const {
    record: { id },
    path,
  } of due) {
    try {
      const workspace = await Workspace.open(path, { home });
      outcomes.push({
        id,
        path,
        result: await workspace.mount({ force, exempt }).finally(() => workspace.close()),
      });
    } catch (error) {
      outcomes.push(failed({ id, path }, error));
    }
  }
  return outcomes;
}

/**
 * Makes the workspace with this id, or the one that holds this directory, a plain directory. Unlike
 * `Workspace.open`, it also finds one that the state directory has lost, and a copy of one that was covered.
 */
export async function unmount(
  directoryOrId = '.',
  options: OpenOptions & UnmountOptions = {},
): Promise<Unmounted> {
  const { home, ...rest } = checkOptions('unmount', options, { hooks: ['home'] });
  const workspace = await Workspace.open(directoryOrId, { home }).catch((error: unknown) => {
    const isPath = codeOf(error) === 'WORKSPACE_NOT_FOUND' && !looksLikeId(directoryOrId);
    const path = isPath ? coveredAround(canonical(directoryOrId)) : undefined;
    if (path === undefined || findWorkspace(registryOf({ home }), path)) throw error;
    return path;
  });
  if (typeof workspace === 'string') return unmountLost(workspace, rest);
  const { id, path } = workspace;
  return { id, path, result: await workspace.unmount(rest).finally(() => workspace.close()) };
}

async function unmountLost(path: string, options: UnmountOptions): Promise<Unmounted> {
  const id = epochfsMountAt(path)?.source ?? readLabel(path)?.id ?? '';
  return {
    id,
    path,
    result: await reentering(path, () => promised(() => rescue(path, undefined, withCallerExempt(options)))),
  };
}

/** Closes every fork, and makes every workspace a plain directory. The histories stay. One that fails does not stop the rest. */
export async function unmountAll(
  options: OpenOptions & Pick<UnmountOptions, 'force' | 'exempt'> = {},
): Promise<UnmountOutcome[]> {
  const { home, force, exempt } = checkKeys(options, ['home', 'force', 'exempt']);
  const registry = await promised(() => registryOf({ home }));
  // A fork is closed before the one that it came from. Those of a store that is gone end with their server.
  const due = (await promised(() => duePlaces(registry))).filter(
    ({ folder, branch }) => branch === undefined || !folder.isStoreGone(),
  );
  const orphaned = orphanedMounts(registry);
  const places = [...due.map(({ record: { id }, path }) => ({ id, path })).reverse(), ...orphaned];
  const outcomes: UnmountOutcome[] = [];
  for (const place of places) {
    if (orphaned.includes(place) && !coveredAround(place.path)) continue;
    outcomes.push(
      await unmount(place.path, { home, force, exempt }).catch((error: unknown) => failed(place, error)),
    );
  }
  return outcomes;
}

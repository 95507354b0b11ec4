import type { Failure, MountResult } from '../api/results/index.js';
import { toFailure } from '../api/wire.js';
import { toEpochfsError } from '../system/errors.js';
import { promised } from '../system/tasks.js';
import { checkKeys } from './checks.js';
import type { MountOptions, OpenOptions } from './options.js';
import { registryOf } from './places.js';
import { Workspace } from './workspace.js';

export type MountOutcome = { id: string; path: string } & ({ result: MountResult } | { error: Failure });

/** Mounts every workspace and fork that was left mounted, as before a reboot. One that fails does not stop the rest. */
export async function mountAll(
  options: OpenOptions & Pick<MountOptions, 'force' | 'exempt'> = {},
): Promise<MountOutcome[]> {
  const { home, force, exempt } = checkKeys(options, ['home', 'force', 'exempt']);
  const places = await promised(() => registryOf({ home }).places());
  const due = places.filter(
    ({ record, path }) => path !== record.path || ['covered', 'moving'].includes(record.phase),
  );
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
      outcomes.push({ id, path, error: toFailure(toEpochfsError(error)) });
    }
  }
  return outcomes;
}

import type { WorkspaceStatus } from '../api/results/index.js';
import { tolerating } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { locationProblem } from './location.js';
import type { Registered } from './registry.js';

/** What can be said of a workspace that no server has mounted, without opening its store. */
export function unservedStatus({ folder, record }: Registered, path = record.path): WorkspaceStatus {
  const { id } = record;
  const phase = path === record.path ? record.phase : 'covered';
  const state =
    phase === 'plain' || phase === 'importing' ? 'unmounted' : epochfsMountAt(path) ? 'stale' : 'missing';
  const cause =
    state === 'stale' ? 'nothing serves the mount' : 'the mount is gone, and the files are safe in the store';
  const mount = `run \`epochfs mount ${shellQuote(path)}\``;
  const unfinished = phase === 'importing' ? `its first mount has not finished; ${mount}` : null;
  const misplaced = tolerating(['EACCES'], () => locationProblem(record));
  const trouble = state === 'unmounted' ? unfinished : `${cause}; ${mount}`;
  return {
    id,
    path,
    state,
    mounted: false,
    driver: null,
    serverPid: null,
    keeperPid: null,
    uptimeSeconds: 0,
    checkpointCount: 0,
    current: null,
    unsaved: false,
    storeBytes: folder.size(),
    logPath: folder.logPath,
    problem: misplaced ? `${misplaced.message}; ${misplaced.hint}` : (folder.problem() ?? trouble),
    liveBytes: 0,
    historyBytes: 0,
    deduplicatedBytes: 0,
    compressedBytes: 0,
    originalsBytes: 0,
    origin: null,
    forks: [],
  };
}

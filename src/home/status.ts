import type { WorkspaceState, WorkspaceStatus } from '../api/results/index.js';
import { tolerating } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { locationProblem } from './location.js';
import { isReplaced, readLabel } from './originals.js';
import { isDue, type WorkspaceRecord } from './folder.js';
import type { Registered } from './registry.js';
import { thinnedIn } from './space-notes.js';

function troubleOf({ phase, remount }: WorkspaceRecord, path: string, state: WorkspaceState): string | null {
  const mount = `run \`epochfs mount ${shellQuote(path)}\``;
  if (phase === 'importing') return `its first mount has not finished; ${mount}`;
  if (state === 'unmounted') return null;
  if (state === 'stale') return `nothing serves the mount; ${mount}`;
  if (phase === 'plain' && remount)
    return `it was left plain and current at a shutdown, and is unprotected until it is mounted again; ${mount}`;
  if (phase === 'covered' && isReplaced(path))
    return `the directory has been replaced, and is unprotected; ${mount}, which keeps the old one as a checkpoint`;
  return `the mount is gone, and the files are safe in the store; ${mount}`;
}

function stateOf(record: WorkspaceRecord, path: string): WorkspaceState {
  if (!isDue(record)) return 'unmounted';
  return epochfsMountAt(path) ? 'stale' : 'missing';
}

/** What can be said of a workspace that no server has mounted, without opening its store. */
export function unservedStatus({ folder, record }: Registered, path = record.path): WorkspaceStatus {
  const { id } = record;
  const own: WorkspaceRecord = path === record.path ? record : { ...record, phase: 'covered' };
  const state = stateOf(own, path);
  const misplaced = tolerating(['EACCES'], () => locationProblem(record));
  const problems = [folder.problem(), troubleOf(own, path, state)].filter(Boolean);
  const label = state === 'missing' ? readLabel(path) : undefined;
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
    thinned: thinnedIn(folder),
    logPath: folder.logPath,
    problem: misplaced
      ? `${misplaced.message}; ${misplaced.hint}`
      : problems.slice(0, own.phase === 'plain' ? 2 : 1).join('. Also, ') || null,
    liveBytes: 0,
    historyBytes: 0,
    deduplicatedBytes: 0,
    compressedBytes: 0,
    originalsBytes: 0,
    originals: label
      ? { exist: !own.partial, asOf: own.partial ? null : label.asOf, current: false, problem: null }
      : null,
    origin: null,
    forks: [],
    remotes: [],
    absentBytes: 0,
  };
}

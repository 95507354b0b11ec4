/** What the commands print with `--json`, before its names are put in snake case. A field is never removed or changed. */
import fs from 'node:fs';
import { dirname } from 'node:path';
import type { AgentReply, PluginResult, PluginStatus, RewindResult } from '../agents/index.js';
import type * as Results from '../api/results/index.js';
import { stateDirectory } from '../home/registry.js';
import type { DoctorResult } from '../sdk/doctor.js';
import type { ServiceResult } from '../sdk/service.js';
import type { Workspace } from '../sdk/workspace.js';

/** The workspace or fork that a command worked on. */
export interface PlaceJson {
  wsId: string;
  path: string;
}

/** A superset of what ws-ckpt prints for a snapshot. */
export interface CheckpointJson {
  /** The same as `name`. */
  id: string;
  name: string;
  /** The workspace's path. */
  workspace: string;
  wsId: string;
  meta: CheckpointMetaJson;
}

export interface CheckpointMetaJson extends Omit<Results.CheckpointInfo, 'name' | 'parent'> {
  /** The checkpoint that it follows. */
  parentId: string | null;
  /** Those that follow it, where `__live__` stands for the live tree. */
  childIds: string[];
  missing: false;
}

/** A superset of what ws-ckpt prints. */
export interface StatusJson {
  /** The longest time that one of the servers has run. */
  uptimeSecs: number;
  workspaces: WorkspaceJson[];
  /** The size of the filesystem that holds the state directory. */
  fsTotalBytes: number;
  fsUsedBytes: number;
}

export interface WorkspaceJson extends Omit<
  Results.WorkspaceStatus,
  'id' | 'checkpointCount' | 'uptimeSeconds'
> {
  wsId: string;
  /** The number of checkpoints. */
  snapshotCount: number;
  /** How long its server has run, or 0. */
  uptimeSecs: number;
}

export interface DiffJson {
  /** It is null if it was left to be the start of the session. */
  from: string | null;
  to: string;
  /** It is left out with `--stat` and `--patch`. */
  changes?: Results.Change[];
  /** It is given if both sides have a handoff, and there are no paths, `--session` or `--patch`. */
  handoff?: Results.HandoffDiff;
  /** It is given with `--patch`. */
  patch?: string;
  /** The patch in base64, if it is not UTF-8. */
  patchBytes?: string;
}

/** A command that is not here prints the result of the operation of its name. */
export interface CommandJson {
  /** With `--all` it is an array, in which a workspace that failed has an `error` in place of the result. */
  mount: PlaceJson & Results.MountResult;
  /** With `--all` it is such an array too. */
  unmount: PlaceJson & Results.UnmountResult;
  /** With `--all` it is an array. Each item also has `ws_id` and `path`, or those and an `error` alone. */
  gc: Results.GcResult;
  /** With `--all` it is an array, as for `gc`. */
  fsck: Results.FsckResult;
  /** With `--all` it is an array, as for `gc`. */
  prune: Results.PruneResult;
  status: StatusJson;
  checkpoint: CheckpointJson;
  list: CheckpointJson[];
  /** The second is for `--preview`. */
  rollback: Results.RollbackResult | Results.RollbackPreview;
  /** The second is for `status`. Without `--runtime`, it is a list of them. */
  plugin: PluginResult | PluginStatus;
  /** The second is for `--list`. */
  protect: Results.ChangedRules | Results.Rules;
  /** The second is for `--list`. */
  exclude: Results.ChangedExclusions | Results.Exclusions;
  /** The second is for several paths. */
  recover: Results.Recovered | Results.Recovered[];
  rewind: RewindResult;
  chain: CheckpointJson[];
  mcp: never;
  completion: { script: string };
  /** A harness that epochfs knows gets its own form of answer instead. */
  hook: AgentReply;
  /** With `--stat` it also has the fields of a `DiffStat`. */
  diff: DiffJson;
  /** The second is for a path, and the third for `--deleted`. All are oldest first. */
  log: Results.LogEntry[] | Results.FileVersion[] | Results.DeletedPath[];
  /** Its `handoff` also has the fields of a `Handoff`, unchecked. */
  show: Results.CheckpointDescription;
  cat: { ref: string; path: string; size: number; base64: string };
  /** It is one line, printed once the server listens. */
  ui: { url: string; origin: string; token: string; workspace: string; pid: number };
  fork: { wsId: string; path: string; origin: string };
  delete: { deleted: string; workspace: string; wsId: string };
  pin: { name: string; pinned: boolean; workspace: string; wsId: string };
  unpin: { name: string; pinned: boolean; workspace: string; wsId: string };
  config: Results.Config;
  /** `list` prints an array of them. */
  schedule: Results.Schedule;
  /** These are for `list`; `add` and `remove`; `show`; `check`; and `prune`. */
  remote:
    | Results.RemoteInfo[]
    | Results.RemoteInfo
    | Results.RemoteCheckpointInfo[]
    | Results.RemoteCheck
    | Results.RemotePruned;
  doctor: DoctorResult;
  restart: PlaceJson & Results.RestartResult;
  service: ServiceResult;
}

/** What stands for the live tree among a checkpoint's children. */
export const LIVE_ID = '__live__';

export function checkpointJson(
  workspace: Workspace,
  checkpoint: Results.CheckpointInfo & Partial<Results.ListedCheckpoint>,
): CheckpointJson {
  const { name, parent, children = [], current = true, ...rest } = checkpoint;
  const meta = {
    ...rest,
    missing: false as const,
    parentId: parent,
    childIds: current ? [...children, LIVE_ID] : children,
  };
  return { id: name, name, workspace: workspace.path, wsId: workspace.id, meta };
}

export function statusJson(statuses: Results.WorkspaceStatus[]): StatusJson {
  let directory = stateDirectory();
  while (!fs.existsSync(directory)) directory = dirname(directory);
  const { blocks, bfree, bsize } = fs.statfsSync(directory);
  return {
    uptimeSecs: Math.max(0, ...statuses.map(({ uptimeSeconds }) => uptimeSeconds)),
    workspaces: statuses.map(({ id, checkpointCount, uptimeSeconds, ...rest }) => ({
      wsId: id,
      snapshotCount: checkpointCount,
      uptimeSecs: uptimeSeconds,
      ...rest,
    })),
    fsTotalBytes: blocks * bsize,
    fsUsedBytes: (blocks - bfree) * bsize,
  };
}

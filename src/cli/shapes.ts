/** The JSON of `list` and `status`: supersets of what ws-ckpt prints. */
import fs from 'node:fs';
import { dirname } from 'node:path';
import type { CheckpointInfo, ListedCheckpoint, WorkspaceStatus } from '../api/results/index.js';
import { stateDirectory } from '../home/registry.js';
import type { Workspace } from '../sdk/workspace.js';
import type { CheckpointJson, StatusJson } from './json.js';

export function checkpointShape(
  workspace: Workspace,
  checkpoint: CheckpointInfo & Partial<ListedCheckpoint>,
): CheckpointJson {
  const { name, parent, children = [], current = true, ...rest } = checkpoint;
  const meta = {
    ...rest,
    missing: false as const,
    parentId: parent,
    childIds: current ? [...children, '__live__'] : children,
  };
  return { id: name, name, workspace: workspace.path, wsId: workspace.id, meta };
}

export function statusShape(statuses: WorkspaceStatus[]): StatusJson {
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

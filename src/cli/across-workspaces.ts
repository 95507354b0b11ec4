/** For the commands that can cover all workspaces. */
import type { Options } from '../api/operations/index.js';
import type { ListedCheckpoint } from '../api/results/index.js';
import { CannotConnect } from '../home/connection.js';
import { Workspace } from '../sdk/workspace.js';
import { EpochfsError, messageOf } from '../system/errors.js';
import { nearest, suggesting } from '../system/nearest.js';
import { type CommonOptions, openWorkspace } from './command.js';
import { warn } from './terminal.js';

export interface Row {
  workspace: Workspace;
  checkpoint: ListedCheckpoint;
}

/** The workspace that was named, else the one that holds the current directory, else all of them. */
export async function workspacesInScope(options: CommonOptions & { all?: boolean }): Promise<Workspace[]> {
  if (options.workspace !== undefined) return [await openWorkspace(options)];
  const here = options.all ? undefined : await Workspace.open().catch(() => undefined);
  return here ? [here] : Workspace.all();
}

/** Oldest first. Among several workspaces, one that cannot be read is named and left out. */
export async function checkpointsOf(workspaces: Workspace[], options?: Options<'list'>): Promise<Row[]> {
  const rows: Row[] = [];
  for (const workspace of workspaces) {
    const checkpoints = await workspace.list(options).catch((error: unknown) => {
      if (workspaces.length === 1 || error instanceof CannotConnect) throw error;
      warn(`${workspace.path}: ${messageOf(error)}`);
      return [];
    });
    await workspace.close();
    for (const checkpoint of checkpoints) rows.push({ workspace, checkpoint });
  }
  return workspaces.length > 1
    ? rows.sort((a, b) => Date.parse(a.checkpoint.createdAt) - Date.parse(b.checkpoint.createdAt))
    : rows;
}

/** Across workspaces only a whole name counts: a prefix could delete what nobody meant. */
export async function ownerOf(workspaces: Workspace[], name: string): Promise<Workspace> {
  const [owners, names] = [[] as Workspace[], [] as string[]];
  for (const workspace of workspaces) {
    const checkpoints = await workspace.list().catch((error: unknown) => {
      if (error instanceof CannotConnect) throw error;
      return [];
    });
    if (checkpoints.some((checkpoint) => checkpoint.name === name)) owners.push(workspace);
    for (const checkpoint of checkpoints) names.push(checkpoint.name);
  }
  if (owners.length === 1) return owners[0]!;
  if (owners.length === 0)
    throw new EpochfsError(
      'CHECKPOINT_NOT_FOUND',
      `checkpoint not found: ${name}`,
      suggesting(nearest(name, names), '`epochfs list` shows the checkpoints'),
    );
  const paths = owners
    .map(({ path }) => path)
    .sort()
    .join(', ');
  throw new EpochfsError(
    'AMBIGUOUS_REF',
    `checkpoint '${name}' exists in several workspaces: ${paths}`,
    'pick one with -w',
  );
}

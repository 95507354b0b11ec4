import type { Command } from 'commander';
import type { ListedCheckpoint, Workspace } from '../../sdk/index.js';
import { messageOf } from '../../system/errors.js';
import { addWorkspaceCommand, type CommonOptions, report, workspacesInScope } from '../command.js';
import { checkpointShape } from '../shapes.js';
import { color, count, localTime, plain, table, warn } from '../terminal.js';

const MESSAGE_LENGTH = 72;

export interface Row {
  workspace: Workspace;
  checkpoint: ListedCheckpoint;
}

/** Oldest first. Among several workspaces, one that cannot be read is named and left out. */
export async function checkpointsOf(workspaces: Workspace[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const workspace of workspaces) {
    const checkpoints = await workspace.list().catch((error: unknown) => {
      if (workspaces.length === 1) throw error;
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

function cells({ name, current, createdAt, kind, pinned, message }: ListedCheckpoint): string[] {
  const characters = [...(message ?? '').slice(0, 2 * MESSAGE_LENGTH + 1)];
  const shown =
    characters.length > MESSAGE_LENGTH
      ? `${characters.slice(0, MESSAGE_LENGTH - 1).join('')}…`
      : characters.join('');
  return [
    current ? color.green(`* ${plain(name)}`) : `  ${plain(name)}`,
    localTime(createdAt),
    pinned ? 'pinned' : kind,
    plain(shown),
  ];
}

async function lines(rows: Row[], several: boolean): Promise<string[]> {
  if (rows.length === 0) return ['No checkpoints yet. Take one with `epochfs checkpoint`.'];
  const heading = [...(several ? ['WORKSPACE'] : []), '  CHECKPOINT', 'CREATED', 'KIND', 'MESSAGE'];
  const body = rows.map(({ workspace, checkpoint }) => [
    ...(several ? [plain(workspace.path)] : []),
    ...cells(checkpoint),
  ]);
  return [
    ...(await table(heading, body)),
    '',
    `${count(rows.length, 'checkpoint')}; * marks the one that the live tree follows`,
  ];
}

export function addListCommand(program: Command): void {
  addWorkspaceCommand(program, 'list', 'List checkpoints; outside a workspace, those of all workspaces', [
    'list',
    'list -w ~/code/app --json',
  ])
    .option('--all', 'cover all workspaces, wherever you are')
    .action(async (flags: CommonOptions & { all?: boolean }) => {
      const workspaces = await workspacesInScope(flags);
      const rows = await checkpointsOf(workspaces);
      const shapes = rows.map(({ workspace, checkpoint }) => checkpointShape(workspace, checkpoint));
      await report(flags, shapes, () => lines(rows, workspaces.length > 1));
    });
}

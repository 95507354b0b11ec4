import type { Command } from 'commander';
import type { Options } from '../../api/operations/index.js';
import type { ListedCheckpoint } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { messageOf } from '../../system/errors.js';
import { type CommonOptions, report, workspacesInScope } from '../command.js';
import { gistOf, NO_HANDOFFS } from '../handoffs/gist.js';
import { addOperation, type Invocation } from '../operation.js';
import { checkpointShape } from '../shapes.js';
import { brief, color, count, localTime, plain, table, warn } from '../terminal.js';
import { positiveInteger } from '../values.js';

interface ListFlags extends CommonOptions {
  all?: boolean;
  session?: string;
  handoffs?: boolean;
  limit?: number;
}

export interface Row {
  workspace: Workspace;
  checkpoint: ListedCheckpoint;
}

/** Oldest first. Among several workspaces, one that cannot be read is named and left out. */
export async function checkpointsOf(workspaces: Workspace[], options?: Options<'list'>): Promise<Row[]> {
  const rows: Row[] = [];
  for (const workspace of workspaces) {
    const checkpoints = await workspace.list(options).catch((error: unknown) => {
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

function cells({ name, current, createdAt, kind, pinned, message, handoff }: ListedCheckpoint): string[] {
  return [
    current ? color.green(`* ${plain(name)}`) : `  ${plain(name)}`,
    localTime(createdAt),
    pinned ? 'pinned' : kind,
    handoff ? gistOf(handoff) : brief(message),
  ];
}

function whyNone({ handoffs, session }: ListFlags): string {
  if (session !== undefined)
    return `Session ${plain(session)} has no ${handoffs ? 'handoffs' : 'checkpoints'}. \`epochfs sessions\` lists the sessions.`;
  return handoffs ? NO_HANDOFFS : 'No checkpoints yet. Take one with `epochfs checkpoint`.';
}

async function lines(rows: Row[], several: boolean): Promise<string[]> {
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

async function list({ flags, given }: Invocation<'list', ListFlags>): Promise<void> {
  const workspaces = await workspacesInScope(flags);
  const rows = (await checkpointsOf(workspaces, given))
    .filter(({ checkpoint }) => !flags.handoffs || checkpoint.handoff)
    .slice(-(flags.limit ?? 0));
  const shapes = rows.map(({ workspace, checkpoint }) => checkpointShape(workspace, checkpoint));
  await report(flags, shapes, () =>
    rows.length === 0 ? [whyNone(flags)] : lines(rows, workspaces.length > 1),
  );
}

const DETAILS = `The oldest comes first, times are in the local zone, and a star marks the one that the live tree
follows.`;

export function addListCommand(program: Command): void {
  const summary = 'List checkpoints; outside a workspace, those of all workspaces';
  addOperation(
    program,
    'list',
    { summary, details: DETAILS, examples: ['list', 'list -w ~/code/app --json'] },
    list,
  )
    .option('--all', 'cover all workspaces, wherever you are')
    .option('--handoffs', 'only those that `save` took')
    .option('--limit <n>', 'only the newest', positiveInteger);
}

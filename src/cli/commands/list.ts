import type { Command } from 'commander';
import type { ListedCheckpoint } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { nearest } from '../../system/nearest.js';
import { checkpointsOf, type Row, workspacesInScope } from '../across-workspaces.js';
import { type CommonOptions, report } from '../command.js';
import { handoffSummary, NO_HANDOFFS } from '../handoffs/summary.js';
import { checkpointJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { brief, color, count, localTime, plain, table } from '../terminal.js';
import { positiveInteger } from '../values.js';

interface ListFlags extends CommonOptions {
  all?: boolean;
  session?: string;
  handoffs?: boolean;
  limit?: number;
}

function cells({ name, current, createdAt, kind, pinned, message, handoff }: ListedCheckpoint): string[] {
  return [
    current ? color.green(`* ${plain(name)}`) : `  ${plain(name)}`,
    localTime(createdAt),
    pinned ? 'pinned' : kind,
    handoff ? handoffSummary(handoff) : brief(message),
  ];
}

async function whyNone({ handoffs, session }: ListFlags, [workspace, other]: Workspace[]): Promise<string> {
  const known = session === undefined || !workspace || other ? [] : await workspace.sessions();
  const meant = nearest(
    session ?? '',
    known.map(({ id }) => id),
  );
  if (meant !== undefined && meant !== session)
    return `There is no session ${plain(session!)}. Did you mean '${plain(meant)}'?`;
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
  const shapes = rows.map(({ workspace, checkpoint }) => checkpointJson(workspace, checkpoint));
  await report(flags, shapes, async () =>
    rows.length === 0 ? [await whyNone(flags, workspaces)] : lines(rows, workspaces.length > 1),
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

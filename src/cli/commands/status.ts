import type { Command } from 'commander';
import { operations } from '../../api/operations/index.js';
import type { ForkInfo, OriginalsStatus, WorkspaceStatus } from '../../api/results/index.js';
import { followMoves } from '../../home/moves.js';
import { isDue } from '../../home/folder.js';
import { Registry } from '../../home/registry.js';
import { lostStoreFinding } from '../../sdk/rescue.js';
import type { Workspace } from '../../sdk/workspace.js';
import { sentenceOf } from '../../system/errors.js';
import { workspacesInScope } from '../across-workspaces.js';
import { atMostOne, report } from '../command.js';
import { statusJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { lagInWords } from '../remotes.js';
import { bytes, color, count, localTime, plain, table, warn } from '../terminal.js';
import { hostPath } from '../values.js';

const STATE_COLORS = { mounted: color.green, unmounted: color.dim, missing: color.red, stale: color.red };

/** One at a time, because each that is not mounted needs a server for a moment. */
async function statusesOf(workspaces: Workspace[]): Promise<WorkspaceStatus[]> {
  const statuses: WorkspaceStatus[] = [];
  for (const workspace of workspaces)
    statuses.push(await workspace.status().finally(() => workspace.close()));
  return statuses;
}

function cells({ id, path, state, driver, checkpointCount, storeBytes }: WorkspaceStatus): string[] {
  return [
    id,
    plain(path),
    STATE_COLORS[state](state),
    driver ?? '-',
    String(checkpointCount),
    bytes(storeBytes),
  ];
}

function forkCells({ path, mounted, driver, checkpointCount }: ForkInfo): string[] {
  const state = mounted ? 'mounted' : 'missing';
  return ['  fork', plain(path), STATE_COLORS[state](state), driver ?? '-', String(checkpointCount), '-'];
}

function ageOfOriginals({ asOf, current, exist }: OriginalsStatus): string {
  if (!exist) return 'there are no originals yet';
  return `the originals are ${current ? 'up to date' : `as they were ${asOf ? `at ${asOf}` : 'when it was mounted'}`}`;
}

function lagOf({ id, originals }: WorkspaceStatus): string[] {
  if (!originals?.problem) return [];
  return ['', `${color.yellow(id)}: ${ageOfOriginals(originals)}, because ${plain(originals.problem)}`];
}

function details({ current, unsaved, serverPid, logPath, ...sizes }: WorkspaceStatus): string[] {
  const position =
    current === null ? 'no checkpoint yet' : `${plain(current)}${unsaved ? ', with unsaved work' : ''}`;
  return [
    '',
    `At:      ${position}`,
    `Data:    ${bytes(sizes.liveBytes)} live, ${bytes(sizes.historyBytes)} of history, ${bytes(sizes.originalsBytes)} of originals set aside`,
    `Saved:   ${bytes(sizes.deduplicatedBytes)} by deduplication, ${bytes(sizes.compressedBytes)} by compression`,
    ...(sizes.originals ? [`Copy:    ${ageOfOriginals(sizes.originals)}`] : []),
    ...sizes.remotes.map(
      (remote) => `Remote:  ${plain(remote.name)} (${plain(remote.url)}) is ${lagInWords(remote)}`,
    ),
    ...(sizes.absentBytes > 0 ? [`Fetch:   ${bytes(sizes.absentBytes)} is still only on a remote`] : []),
    `Server:  ${serverPid === null ? 'not running' : `pid ${serverPid}`}`,
    `Log:     ${plain(logPath)}`,
  ];
}

function thinning({ id, thinned }: WorkspaceStatus): string[] {
  if (!thinned) return [];
  const { checkpoints, safetyCheckpoints: safety, through, lastAt } = thinned;
  const kinds = [
    checkpoints > safety && count(checkpoints - safety, 'automatic checkpoint'),
    safety > 0 && count(safety, 'safety checkpoint'),
  ];
  return [
    '',
    `${id}: thinned ${kinds.filter(Boolean).join(' and ')} from up to ${localTime(through)} to save space, last at ${localTime(lastAt)}; \`epochfs config\` shows the rule`,
  ];
}

async function lines(statuses: WorkspaceStatus[]): Promise<string[]> {
  if (statuses.length === 0) return ['No workspaces yet. Make one with `epochfs mount DIR`.'];
  return [
    ...(await table(
      ['WORKSPACE', 'PATH', 'STATE', 'DRIVER', 'CHECKPOINTS', 'STORE'],
      statuses.flatMap((status) => [cells(status), ...status.forks.map(forkCells)]),
    )),
    ...(statuses.length === 1 ? details(statuses[0]!) : []),
    ...statuses.flatMap(thinning),
    ...statuses.flatMap(({ id, problem }) => (problem ? ['', `${color.red(id)}: ${plain(problem)}`] : [])),
    ...statuses.flatMap(lagOf),
  ];
}

async function status({ command, flags }: Invocation<'status', { all?: boolean }>): Promise<void> {
  const workspace = atMostOne(command, 'DIR and -w', [command.processedArgs[0] as string, flags.workspace]);
  const registry = new Registry();
  for (const { record } of registry.all()) if (isDue(record)) followMoves(registry, record.path);
  const statuses = await statusesOf(await workspacesInScope({ ...flags, workspace }));
  const lost = lostStoreFinding(registry);
  if (lost) warn(sentenceOf(lost));
  await report(flags, statusJson(statuses), () => lines(statuses));
}

const DETAILS = `The exit code is 0 whatever the state. It is 1 if the command cannot learn the state, for want of the
addon or in a sandbox that forbids sockets.`;

export function addStatusCommand(program: Command): void {
  const summary = `${operations.status.summary}; outside one, show all`;
  addOperation(
    program,
    'status',
    { summary, details: DETAILS, examples: ['status', 'status --all --json'] },
    status,
  )
    .argument('[dir]', 'the workspace, as with -w', hostPath)
    .option('--all', 'cover all workspaces, wherever you are');
}

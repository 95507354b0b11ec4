/** init, status and recover, and the commands that have nothing to do here. */
import type { Command } from 'commander';
import type { WorkspaceStatus } from '../api/results/index.js';
import { exactlyOne, exemptProcesses } from '../cli/command.js';
import { mountWorkspace, printWarnings } from '../cli/mounting.js';
import { confirm } from '../cli/confirm.js';
import { type StatusJson, statusJson } from '../cli/json.js';
import { bytes, done, plain, print, table, warn } from '../cli/terminal.js';
import type { Workspace } from '../sdk/workspace.js';
import { EpochfsError, toEpochfsError } from '../system/errors.js';
import { finish, finishJson, notice, printProblem } from './output.js';
import { type Flags, formatOption, isSnapshot, oneOrAll, openOrCreate, workspaceOption } from './scope.js';

async function init(flags: Flags): Promise<void> {
  const workspace = await openOrCreate(flags.workspace);
  await mountWorkspace(workspace, { allowSubdirectory: true });
  finish([done(`Workspace initialized: ${workspace.id}`)]);
}

async function statusOf(workspace: Workspace): Promise<WorkspaceStatus> {
  const status = await workspace.status();
  // The count is 0 too if the server does not answer.
  const checkpoints = status.checkpointCount > 0 ? await workspace.list().catch(() => []) : [];
  await workspace.close();
  if (status.problem) warn(`${status.path}: ${status.problem}`);
  return { ...status, checkpointCount: checkpoints.filter(isSnapshot).length };
}

async function statusLines(statuses: WorkspaceStatus[], totals: StatusJson): Promise<string[]> {
  const rows = statuses.map(({ id, path, checkpointCount }) => [id, plain(path), String(checkpointCount)]);
  return [
    'Daemon Status',
    `  Uptime: ${totals.uptimeSecs}s`,
    `  Filesystem: ${bytes(totals.fsUsedBytes)} / ${bytes(totals.fsTotalBytes)}`,
    '',
    ...(rows.length > 0 ? await table(['WORKSPACE', 'PATH', 'SNAPSHOTS'], rows) : ['No workspaces.']),
  ];
}

async function status(flags: Partial<Flags>): Promise<void> {
  const statuses: WorkspaceStatus[] = [];
  for (const workspace of await oneOrAll(flags.workspace)) statuses.push(await statusOf(workspace));
  // A plugin answers this failure with `init`, which mounts it.
  if (flags.workspace !== undefined && !statuses[0]!.mounted)
    throw new EpochfsError('NOT_MOUNTED', `${statuses[0]!.path} is not mounted`);
  const totals = statusJson(statuses);
  if (flags.format !== 'json') return finish(await statusLines(statuses, totals));
  finishJson({
    uptime_secs: totals.uptimeSecs,
    workspaces: statuses.map(({ id, path, checkpointCount }) => ({
      ws_id: id,
      path,
      snapshot_count: checkpointCount,
    })),
    fs_total_bytes: totals.fsTotalBytes,
    fs_used_bytes: totals.fsUsedBytes,
  });
}

async function recoverOne(workspace: Workspace): Promise<void> {
  try {
    printWarnings(await workspace.unmount({ forget: true, exempt: exemptProcesses() }));
    print([done(`Workspace recovered: ${plain(workspace.path)}`)]);
  } catch (error) {
    printProblem(toEpochfsError(error));
    process.exitCode = 1;
  }
  await workspace.close();
}

async function recover(
  flags: Partial<Flags> & { all?: boolean; force?: boolean },
  command: Command,
): Promise<void> {
  exactlyOne<unknown>(command, '-w or --all', [flags.workspace, flags.all]);
  const workspaces = await oneOrAll(flags.workspace);
  if (workspaces.length === 0) return finish(['No workspaces to recover.']);
  const paths = workspaces.map(({ path }) => path).join(', ');
  if (!flags.force && !(await confirm(`Delete every snapshot of ${plain(paths)}, and leave plain files?`)))
    return finish(['Cancelled.']);
  for (const workspace of workspaces) await recoverOne(workspace);
  if (!process.exitCode) finish([]);
}

function daemon(): void {
  notice('There is no daemon to start: each workspace gets a server of its own when it is mounted.');
  notice('--mount-path, --socket and --log-level have no effect. The stores are under $EPOCHFS_HOME.');
}

export function addWorkspaceCommands(program: Command): void {
  program
    .command('init')
    .description('Mount a directory in place, and keep its history from now on')
    .addOption(workspaceOption().makeOptionMandatory())
    .action(init);

  program
    .command('status')
    .description('Show a workspace; without -w, all of them')
    .addOption(workspaceOption())
    .addOption(formatOption('table'))
    .action(status);

  program
    .command('recover')
    .description('Make a workspace a plain directory again, and delete all its snapshots')
    .addOption(workspaceOption())
    .option('--all', 'every workspace')
    .option('--force', 'do not ask')
    .action(recover);

  program
    .command('daemon')
    .description('Not needed: servers start by themselves')
    .allowUnknownOption()
    .allowExcessArguments()
    .action(daemon);
}

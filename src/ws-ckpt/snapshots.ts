/** checkpoint, rollback, list, diff, delete and cleanup. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { checkName } from '../api/names.js';
import { checkpointsOf, ownerOf } from '../cli/across-workspaces.js';
import { checkpointIn } from '../cli/commands/checkpoint.js';
import { warnOfLocks } from '../cli/commands/rollback.js';
import { confirm } from '../cli/confirm.js';
import { parseJson } from '../cli/operation.js';
import { done, plain, warn } from '../cli/terminal.js';
import { nonBlank, positiveInteger, wholeNumber } from '../cli/values.js';
import type { RollbackTarget } from '../sdk/options.js';
import { Workspace } from '../sdk/workspace.js';
import { codeOf, EpochfsError, messageOf } from '../system/errors.js';
import { diffLines, listLines, listShape } from './listing.js';
import { finish, finishJson, notice } from './output.js';
import {
  type Flags,
  formatOption,
  isSnapshot,
  oneOrAll,
  open,
  openOrCreate,
  resolveId,
  whileMounted,
  workspaceOption,
} from './scope.js';

interface SnapshotFlags extends Flags {
  snapshot?: string;
  id?: string;
  message?: string;
  metadata?: string;
  numAncestors?: number;
  preview?: boolean;
  force?: boolean;
}

function newId(text: string): string {
  try {
    checkName(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError(`Invalid snapshot id: ${messageOf(error)}.`);
  }
}

async function checkpoint(flags: SnapshotFlags): Promise<void> {
  if (flags.id !== undefined) warn('-i/--id is deprecated; use -s/--snapshot');
  const name = flags.snapshot ?? flags.id;
  const options = { name, message: flags.message, metadata: parseJson('metadata', flags.metadata) };
  const { path } = await openOrCreate(flags.workspace);
  const [, taken] = await checkpointIn(path, options, { allowSubdirectory: true }).catch((error: unknown) => {
    if (codeOf(error) !== 'CHECKPOINT_EXISTS') throw error;
    const message = `snapshot id '${name}' already exists in workspace`;
    throw new EpochfsError('CHECKPOINT_EXISTS', message, 'choose another id, or delete that snapshot');
  });
  finish([done(`Checkpoint created: ${plain(taken.name)}`)]);
}

async function preview(workspace: Workspace, target: RollbackTarget): Promise<string[]> {
  const { target: name, locked } = await workspace.previewRollback(target);
  warnOfLocks(locked);
  return [
    'Rollback preview (no changes applied)',
    `Target snapshot: ${plain(name)}`,
    '',
    'Changes since the snapshot, which a rollback would take back:',
    ...diffLines(await workspace.diff(name)),
  ];
}

async function rollBack(workspace: Workspace, target: RollbackTarget, force?: boolean): Promise<string[]> {
  const result = await workspace.rollback(target, { force });
  if (result.saved)
    notice(`Unsaved work is kept. To return to it: ws-ckpt rollback -w ${workspace.id} -s ${result.saved}`);
  return [done(`Rolled back workspace ${workspace.id} to snapshot: ${plain(result.target)}`)];
}

async function rollback({ snapshot, numAncestors: steps, ...flags }: SnapshotFlags): Promise<void> {
  if ((snapshot ?? steps) === undefined)
    throw new EpochfsError('INVALID_ARGUMENT', 'no target was given', 'give --snapshot or --num-ancestors');
  const workspace = await open(flags.workspace);
  const target = steps ? { steps, skipSafety: true } : resolveId(await workspace.list(), snapshot!).name;
  const run = (): Promise<string[]> =>
    flags.preview ? preview(workspace, target) : rollBack(workspace, target, flags.force);
  finish(await whileMounted(workspace, run));
}

async function list(flags: Partial<Flags>): Promise<void> {
  const rows = await checkpointsOf(await oneOrAll(flags.workspace));
  if (flags.format === 'json') finishJson(listShape(rows));
  else finish(await listLines(rows));
}

async function diff(flags: Flags & { from: string; to?: string }): Promise<void> {
  const workspace = await open(flags.workspace);
  const all = await workspace.list();
  const [from, to] = [flags.from, flags.to].map((id) => id && resolveId(all, id).name);
  finish(diffLines(await whileMounted(workspace, () => workspace.diff(from, to))));
}

async function remove({ workspace: named, snapshot, force }: Partial<SnapshotFlags>): Promise<void> {
  const workspace = await (named === undefined ? ownerOf(await Workspace.all(), snapshot!) : open(named));
  const { name, pinned } = resolveId(await workspace.list(), snapshot!);
  if (pinned && !force && !(await confirm(`Snapshot '${plain(name)}' is pinned. Delete it?`)))
    return finish(['Cancelled.']);
  await workspace.delete(name, { force: pinned || force });
  finish([done(`Deleted: ${plain(name)}`)]);
}

async function cleanup({ workspace, keep }: Flags & { keep: number }): Promise<void> {
  const deleted = (await (await open(workspace)).prune({ keep })).deleted.filter(isSnapshot);
  if (deleted.length === 0) return finish([done('No snapshots needed cleanup.')]);
  finish([
    done(`Cleaned up ${deleted.length} snapshot(s):`),
    ...deleted.map(({ name }) => `  - ${plain(name)}`),
  ]);
}

export function addSnapshotCommands(program: Command): void {
  const add = (name: string, summary: string, needsWorkspace = true): Command =>
    program
      .command(name)
      .description(summary)
      .addOption(workspaceOption().makeOptionMandatory(needsWorkspace));

  add('checkpoint', 'Take a snapshot; a new directory is initialized first')
    .option('-s, --snapshot <id>', 'its id; generated if left out', newId)
    .addOption(new Option('-i, --id <id>').argParser(newId).conflicts('snapshot').hideHelp())
    .option('-m, --message <text>', 'what it is')
    .option('--metadata <json>', 'any JSON to keep with it')
    .action(checkpoint);

  add('rollback', 'Take the workspace back to a snapshot; unsaved work is kept')
    .addOption(
      new Option('-s, --snapshot <id>', 'an id, or a unique prefix')
        .argParser(nonBlank)
        .conflicts('numAncestors'),
    )
    .option('-n, --num-ancestors <n>', 'count back: 1 is the latest snapshot', positiveInteger)
    .option('--preview', 'show what has changed since the snapshot, and change nothing')
    .option('--force', 'go on even if a process has locked a file that changes')
    .action(rollback);

  add('list', 'List snapshots; without -w, those of all workspaces', false)
    .addOption(formatOption('table'))
    .action(list);

  add('diff', 'Show the paths that differ between two snapshots')
    .requiredOption('-f, --from <id>', 'the earlier snapshot', nonBlank)
    .option('-t, --to <id>', 'the later one (default: the workspace as it is now)', nonBlank)
    .action(diff);

  add('delete', 'Delete a snapshot; without -w, from the one workspace that has it', false)
    .requiredOption('-s, --snapshot <id>', 'the snapshot', nonBlank)
    .option('--force', 'delete a pinned one without asking')
    .action(remove);

  add('cleanup', 'Delete all but the newest snapshots')
    .option('--keep <n>', 'how many to keep, besides pinned ones', wholeNumber, 20)
    .action(cleanup);
}

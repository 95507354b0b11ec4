import type { Command } from 'commander';
import { checkName } from '../../api/names.js';
import type { CheckpointInfo } from '../../api/results/index.js';
import { looksLikeId } from '../../home/paths.js';
import type { CheckpointOptions, MountOptions } from '../../sdk/options.js';
import { Workspace } from '../../sdk/workspace.js';
import { codeOf } from '../../system/errors.js';
import { atMostOne, openWorkspace, pathsFrom, report } from '../command.js';
import { refuseFiles, refuseSubcommand } from '../habits.js';
import { checkpointJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { done, plain, warn } from '../terminal.js';
import { nonBlank } from '../values.js';

/** With a named directory that is not mounted, this mounts it first. */
export async function checkpointIn(
  directory: string | undefined,
  options: CheckpointOptions,
  mounting?: MountOptions,
): Promise<[Workspace, CheckpointInfo]> {
  if (options.name !== undefined) checkName(options.name);
  const workspace = await openWorkspace({ workspace: directory }).catch((error: unknown) => {
    if (directory === undefined || codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    if (looksLikeId(directory)) throw error;
    return Workspace.create(directory);
  });
  options = { ...options, only: options.only && pathsFrom(workspace, options.only) };
  const { warning, ...checkpoint } = await workspace.checkpoint(options).catch(async (error: unknown) => {
    if (directory === undefined || codeOf(error) !== 'NOT_MOUNTED') throw error;
    await (await import('../mounting.js')).mountWorkspace(workspace, mounting);
    return workspace.checkpoint(options);
  });
  if (warning) warn(warning);
  return [workspace, checkpoint];
}

async function checkpoint({
  command,
  flags,
  given,
}: Invocation<'checkpoint', { snapshot?: string }>): Promise<void> {
  refuseSubcommand(command, command.args);
  if (flags.workspace === undefined) refuseFiles(command, command.args);
  if (command.args.length > 1) command.error('error: give one name, in quotes if it has spaces');
  const name = atMostOne(command, 'NAME and -s', [given.name, flags.snapshot]);
  const [workspace, taken] = await checkpointIn(flags.workspace, { ...given, name });
  await report(flags, checkpointJson(workspace, taken), () => [
    done(`Checkpoint created: ${plain(taken.name)}`),
  ]);
}

const DETAILS = `It returns when the checkpoint is on the disk. The default name is ckpt- and the time in UTC, such
as ckpt-20250301T120000.000, and a name that is taken is refused. A session that is new is made.
With -w, a directory that is not mounted is mounted first. Put the name before --only. A NAME that looks like a
subcommand, such as list, or that is a file here, such as app.ts, is refused; -s takes those too.`;

export function addCheckpointCommand(program: Command): void {
  const examples = [
    'checkpoint',
    'checkpoint before-refactor -m "tests pass"',
    `checkpoint -w ~/code/app -s turn-3 --metadata '{"turn":3}'`,
  ];
  const command = addOperation(
    program,
    'checkpoint',
    { details: DETAILS, examples, operands: ['name'] },
    checkpoint,
  )
    .alias('cp')
    .allowExcessArguments()
    .option('-s, --snapshot <name>', 'the name, as an option', nonBlank);
  // The flags of another command would fail before the action ran.
  program.hook('preSubcommand', (_, chosen) => {
    if (chosen === command) refuseSubcommand(command, program.args.slice(1));
  });
}

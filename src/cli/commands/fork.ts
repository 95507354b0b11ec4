import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { MergeResult } from '../../api/results/index.js';
import { canonical } from '../../home/paths.js';
import { Workspace } from '../../sdk/workspace.js';
import { EpochfsError } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';
import { appliedLines } from '../applied.js';
import { type CommonOptions, exemptProcesses, openWorkspace, report } from '../command.js';
import type { CommandJson } from '../json.js';
import { addOperation, inOpenWorkspace, type Invocation } from '../operation.js';
import { done, plain, warn, word } from '../terminal.js';
import { nonBlank } from '../values.js';

function commitLines({ commits, into }: MergeResult, fork: string): string[] {
  if (!commits) return [];
  const fetch = `git -C ${word(into)} fetch ${word(fork)} HEAD`;
  return [
    '',
    `The fork has commits of its own, up to ${commits.commit!.slice(0, 7)}, which a merge leaves there. To get them as FETCH_HEAD:`,
    `  ${fetch}`,
  ];
}

/** Someone who names a part of the fork, or another destination, does not mean what a merge would do. */
async function openFork(directory: string, flags: CommonOptions): Promise<Workspace> {
  const fork = await Workspace.open(directory);
  const { origin } = await fork.status();
  const hint = `\`epochfs merge ${shellQuote(fork.path)}\` applies all of it to ${origin}`;
  if (origin && canonical(directory) !== fork.path)
    throw new EpochfsError('INVALID_PATH', `${directory} is only a part of the fork`, hint);
  if (origin && flags.workspace !== undefined && (await openWorkspace(flags)).path !== origin)
    throw new EpochfsError('INVALID_ARGUMENT', `the fork did not come from ${flags.workspace}`, hint);
  return fork;
}

async function fork(
  workspace: Workspace,
  { path: directory, ...options }: Input<'fork'>,
  flags: CommonOptions,
): Promise<void> {
  const { path } = await workspace.fork(directory, {
    ...options,
    exempt: exemptProcesses(),
    onWarning: warn,
  });
  await report<CommandJson['fork']>(flags, { wsId: workspace.id, path, origin: workspace.path }, () => [
    done(`Forked ${plain(workspace.path)} into ${plain(path)}`),
  ]);
}

async function merge({ command, flags, inputFor }: Invocation<'merge'>): Promise<void> {
  const fork = await openFork(command.args[0]!, flags);
  const result = await fork.merge(inputFor(fork));
  await report(flags, result, () => [
    ...appliedLines(result, `Merged into ${plain(result.into)}`),
    ...commitLines(result, fork.path),
  ]);
}

export function addForkCommands(program: Command): void {
  const forking = ['fork ../app-try-1', 'fork /tmp/old --from release', 'fork ../blind --hide .env --ttl 2h'];
  addOperation(program, 'fork', { examples: forking, operands: ['path'] }, inOpenWorkspace(fork));
  const merging = ['merge ../app-try-1 --preview', 'merge ../app-try-1'];
  const workspaceHelp = 'where the fork must have come from (default: wherever it did)';
  addOperation(program, 'merge', { examples: merging, workspaceHelp }, merge).argument(
    '<forkdir>',
    'the fork',
    nonBlank,
  );
}

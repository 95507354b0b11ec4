import { existsSync } from 'node:fs';
import { basename } from 'node:path';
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

function lineCommitLines({ commits, into }: MergeResult, ref: string): string[] {
  if (!commits) return [];
  return [
    '',
    `It has commits of its own, up to ${commits.commit!.slice(0, 7)}, which a merge leaves there. To get them as FETCH_HEAD:`,
    `  git -C ${word(into)} fetch ${word(`.epochfs/checkpoints/${ref}`)} HEAD`,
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

/** A fork is named by its path, but people give its last part. */
async function pointingToFork(workspace: Workspace, named: string, error: EpochfsError): Promise<never> {
  const forks = error.code === 'CHECKPOINT_NOT_FOUND' ? (await workspace.status()).forks : [];
  const fork = forks.find(({ path }) => basename(path) === named);
  if (!fork) throw error;
  throw new EpochfsError(
    error.code,
    error.message,
    `for the fork, run \`epochfs merge ${shellQuote(fork.path)}\``,
  );
}

/** What is no directory may be a checkpoint. */
async function merge({ command, flags, given }: Invocation<'merge'>): Promise<void> {
  const named = command.processedArgs[0] as string;
  const isRef = /^epoch\/\d+$|^[^/]+$/.test(named) && !existsSync(named);
  const source = await (isRef ? openWorkspace(flags) : openFork(named, flags));
  const result = await source
    .merge({ ...given, ref: isRef ? named : undefined })
    .catch((error: EpochfsError) => (isRef ? pointingToFork(source, named, error) : Promise.reject(error)));
  await report(flags, result, () => [
    ...appliedLines(result, `Merged into ${plain(result.into)}`),
    ...(isRef ? lineCommitLines(result, named) : commitLines(result, source.path)),
  ]);
}

export function addForkCommands(program: Command): void {
  const forking = ['fork ../app-try-1', 'fork /tmp/old --from release', 'fork ../blind --hide .env --ttl 2h'];
  addOperation(program, 'fork', { examples: forking, operands: ['path'] }, inOpenWorkspace(fork));
  const merging = ['merge ../app-try-1 --preview', 'merge ../app-try-1', 'merge fix@laptop-3f2a'];
  const workspaceHelp = 'where the fork must have come from (default: wherever it did)';
  addOperation(program, 'merge', { examples: merging, workspaceHelp, omit: ['ref'] }, merge).argument(
    '<fork|ref>',
    "the fork's directory, or a checkpoint on another line, such as one that was pulled",
    nonBlank,
  );
}

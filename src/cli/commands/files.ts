/** recover and blame. */
import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { Recovered } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { type CommonOptions, openWorkspace, pathsFrom, report, wantsJson } from '../command.js';
import { blameLines } from '../files.js';
import type { CommandJson } from '../json.js';
import { addOperation, inOpenWorkspace, type Invocation } from '../operation.js';
import { count, done, localTime, plain, print } from '../terminal.js';
import { eachNonEmpty } from '../values.js';

function recoveredLine({ path, type, files, time }: Recovered): string {
  const size = type === 'directory' ? ` (${count(files, 'file')})` : '';
  return done(`Recovered ${plain(path)}${size}, as it was at ${localTime(time)}`);
}

async function recover({ command, flags }: Invocation<'recover'>): Promise<void> {
  const [workspace, results] = [await openWorkspace(flags), [] as Recovered[]];
  for (const path of pathsFrom(workspace, command.args)) {
    results.push(await workspace.recover(path));
    if (!wantsJson(flags)) print([recoveredLine(results.at(-1)!)]);
  }
  if (wantsJson(flags))
    await report<CommandJson['recover']>(flags, results.length > 1 ? results : results[0]!, () => []);
}

async function blame(
  workspace: Workspace,
  { path, ...options }: Input<'blame'>,
  flags: CommonOptions,
): Promise<void> {
  const result = await workspace.blame(path, options);
  await report(flags, result, () => blameLines(result));
}

export function addRecoverCommand(program: Command): void {
  const details =
    'It overwrites nothing, and a directory that exists gets back what it has lost. `epochfs log --deleted` lists what has gone.';
  const examples = ['recover notes.md', 'recover src/old docs/old'];
  addOperation(program, 'recover', { details, examples, omit: ['path'] }, recover).argument(
    '<paths...>',
    'where they were',
    eachNonEmpty,
  );
}

export function addBlameCommand(program: Command): void {
  const details = 'A line that an undo or a merge brought keeps its author.';
  const examples = ['blame src/app.ts', 'blame src/app.ts --at @1h --json'];
  addOperation(program, 'blame', { details, examples, operands: ['path'] }, inOpenWorkspace(blame));
}

/** recover and blame. */
import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { type CommonOptions, report } from '../command.js';
import { blameLines } from '../files.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { count, done, localTime, plain } from '../terminal.js';

async function recover(
  workspace: Workspace,
  { path }: Input<'recover'>,
  flags: CommonOptions,
): Promise<void> {
  const result = await workspace.recover(path);
  const files = result.type === 'directory' ? ` (${count(result.files, 'file')})` : '';
  await report(flags, result, () => [
    done(`Recovered ${plain(result.path)}${files}, as it was at ${localTime(result.time)}`),
  ]);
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
    'It touches nothing else, and refuses a path that exists. `epochfs log --deleted` lists what has gone.';
  const examples = ['recover notes.md', 'recover src/old'];
  addOperation(program, 'recover', { details, examples, operands: ['path'] }, inOpenWorkspace(recover));
}

export function addBlameCommand(program: Command): void {
  const details = 'A line that an undo or a merge brought keeps its author.';
  const examples = ['blame src/app.ts', 'blame src/app.ts --at @1h --json'];
  addOperation(program, 'blame', { details, examples, operands: ['path'] }, inOpenWorkspace(blame));
}

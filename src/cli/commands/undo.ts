import { join, relative } from 'node:path';
import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { appliedLines, undoneLines } from '../applied.js';
import { type CommonOptions, pathsFrom, report } from '../command.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { plain, word } from '../terminal.js';

async function revert(
  workspace: Workspace,
  { ref, ...options }: Input<'revert'>,
  flags: CommonOptions,
): Promise<void> {
  const result = await workspace.revert(ref, options);
  await report(flags, result, () => appliedLines(result, `Reverted to ${plain(result.target!)}`));
}

async function undo(workspace: Workspace, input: Input<'undo'>, flags: CommonOptions): Promise<void> {
  const result = await workspace.undo(input);
  const scope = flags.workspace === undefined ? [] : ['-w', word(workspace.path)];
  const pathOf = (path: string): string =>
    relative(pathsFrom(workspace, ['.'])[0]!, join(workspace.path, path));
  await report(flags, result, () => undoneLines(result, input.git === true, scope, pathOf));
}

async function redo(workspace: Workspace, input: Input<'redo'>, flags: CommonOptions): Promise<void> {
  const result = await workspace.redo(input);
  await report(flags, result, () => appliedLines(result, `Forward to ${plain(result.target!)}`));
}

const DETAILS = `A preview exits with 0 even if there are conflicts.`;

const UNDO = `A turn or merge goes alone, so everyone else's edits stay. But if you have taken a checkpoint since, and
the files have changed after it, undo goes back to that checkpoint with everyone's changes, yours too. It does that
where there is no turn or merge as well, and never with --session, --turn or --git. \`epochfs redo\` reverses an undo.
${DETAILS}`;

export function addRevertCommand(program: Command): void {
  const examples = [
    'revert before-refactor',
    'revert latest src/app.ts',
    'revert turn-1 --session A --preview',
  ];
  addOperation(
    program,
    'revert',
    { details: DETAILS, examples, operands: ['ref', 'paths'] },
    inOpenWorkspace(revert),
  );
}

export function addUndoCommands(program: Command): void {
  addOperation(
    program,
    'undo',
    {
      details: UNDO,
      examples: ['undo', 'undo 2', 'undo --session A --turn 3', 'undo --git'],
      operands: ['steps'],
    },
    inOpenWorkspace(undo),
  );
  addOperation(
    program,
    'redo',
    { details: DETAILS, examples: ['redo', 'redo 2', 'redo --session A'], operands: ['steps'] },
    inOpenWorkspace(redo),
  );
}

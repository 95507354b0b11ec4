import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { ApplyResult } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { describeHeadMove, effectLines } from '../changes.js';
import { type CommonOptions, report } from '../command.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { color, count, done, plain } from '../terminal.js';

/** What revert, undo, redo and merge print. */
export function appliedLines(result: ApplyResult, verb: string): string[] {
  const { preview, changes, conflicts, saved, headMoved } = result;
  const conflictTitle = preview ? 'Conflicts, which need --force:' : 'Conflicts that were overwritten:';
  return [
    preview
      ? 'This is a preview. Nothing has been changed.'
      : done(
          changes.length > 0
            ? `${verb}: ${count(changes.length, 'change')}`
            : 'Nothing differs, so nothing was changed',
        ),
    ...effectLines(result, preview),
    ...(conflicts.length > 0
      ? ['', color.red(conflictTitle), ...conflicts.map((path) => `  ${plain(path)}`)]
      : []),
    ...(headMoved
      ? ['', plain(`Since then git's HEAD has moved ${describeHeadMove(headMoved)}. It stays there.`)]
      : []),
    ...(saved ? ['', `The state before this is saved as ${saved}.`] : []),
  ];
}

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
  await report(flags, result, () => appliedLines(result, `Back to ${plain(result.target!)}`));
}

async function redo(workspace: Workspace, input: Input<'redo'>, flags: CommonOptions): Promise<void> {
  const result = await workspace.redo(input);
  await report(flags, result, () => appliedLines(result, `Forward to ${plain(result.target!)}`));
}

const DETAILS = `A preview exits with 0 even if there are conflicts.`;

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
    { details: DETAILS, examples: ['undo', 'undo 2', 'undo --session A'], operands: ['steps'] },
    inOpenWorkspace(undo),
  );
  addOperation(
    program,
    'redo',
    { details: DETAILS, examples: ['redo', 'redo 2', 'redo --session A'], operands: ['steps'] },
    inOpenWorkspace(redo),
  );
}

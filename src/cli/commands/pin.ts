import type { Command } from 'commander';
import { type Input, operations } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { type CommonOptions, report } from '../command.js';
import type { CommandJson } from '../json.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { done, plain } from '../terminal.js';

function addPinCommand(program: Command, name: 'pin' | 'unpin', summary: string, outcome: string): void {
  const pin = async (workspace: Workspace, { ref }: Input<'pin'>, flags: CommonOptions): Promise<void> => {
    const { pinned, name: checkpoint } = await workspace[name](ref);
    await report<CommandJson[typeof name]>(
      flags,
      { name: checkpoint, pinned, workspace: workspace.path, wsId: workspace.id },
      () => [done(`${outcome}: ${plain(checkpoint)}`)],
    );
  };
  const examples = [`${name} release`, `${name} latest -w ~/code/app`];
  addOperation(
    program,
    'pin',
    { name, summary, examples, operands: ['ref'], omit: ['pinned'] },
    inOpenWorkspace(pin),
  );
}

export function addPinCommands(program: Command): void {
  addPinCommand(program, 'pin', operations.pin.summary, 'Pinned');
  addPinCommand(program, 'unpin', 'Take that protection away', 'Unpinned');
}

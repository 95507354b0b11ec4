import type { Command } from 'commander';
import { operations } from '../../api/operations/index.js';
import { Workspace } from '../../sdk/workspace.js';
import { ownerOf } from '../across-workspaces.js';
import { exactlyOne, openWorkspace, report } from '../command.js';
import type { CommandJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { done, plain } from '../terminal.js';
import { nonBlank } from '../values.js';

async function remove({ command, flags, given }: Invocation<'delete', { snapshot?: string }>): Promise<void> {
  const ref = exactlyOne(command, 'REF or -s', [command.args[0], flags.snapshot]);
  const workspace = await openWorkspace(flags).catch(async (error: unknown) => {
    if (flags.workspace !== undefined) throw error;
    return ownerOf(await Workspace.all(), ref);
  });
  const { name } = await workspace.delete(ref, given);
  await report<CommandJson['delete']>(
    flags,
    { deleted: name, workspace: workspace.path, wsId: workspace.id },
    () => [done(`Deleted: ${plain(name)}`)],
  );
}

const DETAILS = `Its children then follow its parent. Outside a workspace, give a whole name that only one workspace
has.`;

export function addDeleteCommand(program: Command): void {
  const examples = ['delete before-refactor', 'delete -s release --force'];
  addOperation(program, 'delete', { details: DETAILS, examples, omit: ['ref'] }, remove)
    .argument('[ref]', operations.delete.input.ref.help, nonBlank)
    .option('-s, --snapshot <ref>', 'the checkpoint, as an option', nonBlank);
}

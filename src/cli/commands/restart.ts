import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { type CommonOptions, exemptProcesses, report } from '../command.js';
import type { CommandJson } from '../json.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { done, plain, warn } from '../terminal.js';

async function restart(workspace: Workspace, input: Input<'restart'>, flags: CommonOptions): Promise<void> {
  const result = await workspace.restart({ ...input, exempt: exemptProcesses() });
  if (!result.seamless) warn('it had to be mounted afresh: programs in it must enter it again (`cd .`)');
  const path = plain(workspace.path);
  await report<CommandJson['restart']>(flags, { wsId: workspace.id, path: workspace.path, ...result }, () => [
    result.serverPid === null
      ? `${path} is not mounted, so it has no server to restart.`
      : done(`Restarted the server of ${path} (pid ${result.serverPid})`),
  ]);
}

const DETAILS = `It also replaces a keeper that has died. Where a mount cannot be handed over, it refuses while
processes are using the directory.`;

export function addRestartCommand(program: Command): void {
  addOperation(
    program,
    'restart',
    { details: DETAILS, examples: ['restart', 'restart -w ~/code/app --force'] },
    inOpenWorkspace(restart),
  );
}

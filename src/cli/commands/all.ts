import type { Command } from 'commander';
import { addBisectCommand } from './bisect.js';
import { addCheckpointCommand } from './checkpoint.js';
import { addCompletionCommand } from './completion.js';
import { addConfigCommand } from './config.js';
import { addDeleteCommand } from './delete.js';
import { addDiffCommand } from './diff.js';
import { addDoctorCommand } from './doctor.js';
import { addExcludeCommand } from './exclude.js';
import { addExportCommand } from './export.js';
import { addBlameCommand, addRecoverCommand } from './files.js';
import { addForkCommands } from './fork.js';
import { addFsckCommand } from './fsck.js';
import { addHandoffCommands } from './handoff.js';
import { addHookCommand } from './hook.js';
import { addListCommand } from './list.js';
import { addLogCommand } from './log.js';
import { addMcpCommand } from './mcp.js';
import { addMountCommands } from './mount.js';
import { addPinCommands } from './pin.js';
import { addPluginCommands } from './plugin.js';
import { addProtectCommand } from './protect.js';
import { addPruneCommand } from './prune.js';
import { addRemoteCommands } from './remote.js';
import { addRestartCommand } from './restart.js';
import { addRewindCommand } from './rewind.js';
import { addRollbackCommand } from './rollback.js';
import { addRunCommand } from './run.js';
import { addScheduleCommands } from './schedule.js';
import { addServiceCommands } from './service.js';
import { addSessionCommands } from './sessions.js';
import { addShowCommands } from './show.js';
import { addSpaceCommands } from './space.js';
import { addStatusCommand } from './status.js';
import { addTransferCommands } from './transfer.js';
import { addUiCommand } from './ui.js';
import { addRevertCommand, addUndoCommands } from './undo.js';

/** The names and aliases that a function adds. It is not touched until it is needed, so its module need not run. */
type Adder = [names: string[], get: () => (program: Command) => void];

/** The commands by job, in the order of the help. */
export const GROUPS: Record<string, Adder[]> = {
  'Protect a project:': [
    [['mount', 'unmount'], () => addMountCommands],
    [['status'], () => addStatusCommand],
    [['checkpoint', 'cp'], () => addCheckpointCommand],
    [['list'], () => addListCommand],
    [['rollback'], () => addRollbackCommand],
    [['revert'], () => addRevertCommand],
    [['recover'], () => addRecoverCommand],
  ],
  'Work with an agent:': [
    [['run'], () => addRunCommand],
    [['plugin'], () => addPluginCommands],
    [['protect'], () => addProtectCommand],
    [['undo', 'redo'], () => addUndoCommands],
    [['rewind'], () => addRewindCommand],
    [['sessions', 'chain'], () => addSessionCommands],
    [['mcp'], () => addMcpCommand],
    [['hook'], () => addHookCommand],
  ],
  'See what changed:': [
    [['diff'], () => addDiffCommand],
    [['log'], () => addLogCommand],
    [['show', 'cat', 'watch'], () => addShowCommands],
    [['blame'], () => addBlameCommand],
    [['bisect'], () => addBisectCommand],
    [['ui'], () => addUiCommand],
  ],
  'Try things side by side:': [[['fork', 'merge'], () => addForkCommands]],
  'Hand work on:': [[['save', 'verify', 'resume', 'replay', 'restore'], () => addHandoffCommands]],
  'Go beyond one machine:': [
    [['push', 'pull', 'clone'], () => addTransferCommands],
    [['remote'], () => addRemoteCommands],
  ],
  'Keep the disk bounded:': [
    [['delete'], () => addDeleteCommand],
    [['pin', 'unpin'], () => addPinCommands],
    [['prune'], () => addPruneCommand],
    [['config'], () => addConfigCommand],
    [['schedule'], () => addScheduleCommands],
    [['exclude'], () => addExcludeCommand],
    [['gc', 'du', 'purge'], () => addSpaceCommands],
  ],
  'Recover:': [
    [['doctor'], () => addDoctorCommand],
    [['fsck'], () => addFsckCommand],
    [['export'], () => addExportCommand],
    [['restart'], () => addRestartCommand],
    [['service'], () => addServiceCommands],
  ],
  'Set up your shell:': [[['completion'], () => addCompletionCommand]],
};

export function addAllCommands(program: Command): void {
  for (const [heading, adders] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const [, get] of adders) get()(program);
  }
  program.commandsGroup('Learn more:').helpCommand('help [command]', "Show a command's flags, with examples");
}

/** A command starts without the others. Any other word gets them all, for the help or for a suggestion. */
export function addCommandsFor(program: Command, word = ''): void {
  const [, get] =
    Object.values(GROUPS)
      .flat()
      .find(([names]) => names.includes(word)) ?? [];
  (get?.() ?? addAllCommands)(program);
}

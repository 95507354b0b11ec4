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

/** The commands by job, in the order of the help. */
const GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Protect a project:': [
    addMountCommands,
    addStatusCommand,
    addCheckpointCommand,
    addListCommand,
    addRollbackCommand,
    addRevertCommand,
    addRecoverCommand,
  ],
  'Work with an agent:': [
    addRunCommand,
    addPluginCommands,
    addProtectCommand,
    addUndoCommands,
    addRewindCommand,
    addSessionCommands,
    addMcpCommand,
    addHookCommand,
  ],
  'See what changed:': [
    addDiffCommand,
    addLogCommand,
    addShowCommands,
    addBlameCommand,
    addBisectCommand,
    addUiCommand,
  ],
  'Try things side by side:': [addForkCommands],
  'Hand work on:': [addHandoffCommands],
  'Go beyond one machine:': [addTransferCommands, addRemoteCommands],
  'Keep the disk bounded:': [
    addDeleteCommand,
    addPinCommands,
    addPruneCommand,
    addConfigCommand,
    addScheduleCommands,
    addExcludeCommand,
    addSpaceCommands,
  ],
  'Recover:': [addDoctorCommand, addFsckCommand, addExportCommand, addRestartCommand, addServiceCommands],
  'Set up your shell:': [addCompletionCommand],
};

export function addAllCommands(program: Command): void {
  for (const [heading, adders] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  program.commandsGroup('Learn more:').helpCommand('help [command]', "Show a command's flags, with examples");
}

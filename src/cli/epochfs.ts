#!/usr/bin/env node
import { type CommonOptions, wantsJson } from './command.js';
import { addCheckpointCommands } from './commands/checkpoint.js';
import { addConfigCommand } from './commands/config.js';
import { addDiffCommand } from './commands/diff.js';
import { addExportCommand } from './commands/export.js';
import { addFsckCommand } from './commands/fsck.js';
import { addForkCommands } from './commands/fork.js';
import { addHandoffCommands } from './commands/handoff.js';
import { addHookCommand } from './commands/hook.js';
import { addLogCommands } from './commands/log.js';
import { addMcpCommand } from './commands/mcp.js';
import { addPluginCommands } from './commands/plugin.js';
import { addPruneCommands } from './commands/prune.js';
import { addRewindCommand } from './commands/rewind.js';
import { addRunCommand } from './commands/run.js';
import { addScheduleCommands } from './commands/schedule.js';
import { addSessionCommands } from './commands/sessions.js';
import { addSpaceCommands } from './commands/space.js';
import { addUiCommand } from './commands/ui.js';
import { addUndoCommands } from './commands/undo.js';
import { addListCommand } from './commands/list.js';
import { addMountCommands } from './commands/mount.js';
import { addRollbackCommand } from './commands/rollback.js';
import { addStatusCommand } from './commands/status.js';
import { addUpkeepCommands } from './commands/upkeep.js';
import { createProgram, runProgram } from './program.js';
import { printError, printJson } from './terminal.js';

const program = createProgram(
  'epochfs',
  'Instant checkpoints and rollback for the directories that coding agents work in.',
);
program.addHelpText(
  'after',
  `
Getting started:
  epochfs mount ~/code/app      protect a project, in place
  cd ~/code/app
  epochfs checkpoint before     name the present state
  epochfs diff before           see what has changed since
  epochfs rollback before       go back

A REF is a checkpoint's name, a unique prefix of it, a handoff's label, or "latest".`,
);

addMountCommands(program);
addCheckpointCommands(program);
addRollbackCommand(program);
addListCommand(program);
addStatusCommand(program);
addDiffCommand(program);
addLogCommands(program);
addUiCommand(program);
addRunCommand(program);
addUndoCommands(program);
addRewindCommand(program);
addSessionCommands(program);
addForkCommands(program);
addHandoffCommands(program);
addPluginCommands(program);
addHookCommand(program);
addMcpCommand(program);
addPruneCommands(program);
addConfigCommand(program);
addScheduleCommands(program);
addSpaceCommands(program);
addFsckCommand(program);
addExportCommand(program);
addUpkeepCommands(program);

let options: CommonOptions = {};
program.hook('preAction', (_, command) => void (options = command.opts()));

void runProgram(program, ({ code, message, hint }) => {
  printError(message, hint);
  if (wantsJson(options)) printJson({ error: { code, message, hint: hint ?? null } });
});

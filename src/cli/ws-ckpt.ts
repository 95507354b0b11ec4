#!/usr/bin/env node
/** ws-ckpt's command line over the SDK. Scripts and plugins match its phrases, shapes and exit codes. */
import { addPluginCommands } from './commands/plugin.js';
import { createProgram, runProgram } from './program.js';
import { addConfigCommands } from './ws-ckpt/config.js';
import { printFailure } from './ws-ckpt/output.js';
import { addSnapshotCommands } from './ws-ckpt/snapshots.js';
import { addWorkspaceCommands } from './ws-ckpt/workspaces.js';

const program = createProgram(
  'ws-ckpt',
  "ws-ckpt's commands, served by epochfs. A snapshot is a checkpoint.",
);

addSnapshotCommands(program);
addWorkspaceCommands(program);
addConfigCommands(program);
addPluginCommands(program, 'openclaw');

void runProgram(program, printFailure);

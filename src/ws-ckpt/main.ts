#!/usr/bin/env node
/** ws-ckpt's command line over the SDK. Scripts and plugins match its phrases, shapes and exit codes. */
import { addPluginCommands } from '../cli/commands/plugin.js';
import { createProgram, runCommandLine } from '../cli/program.js';
import { addConfigCommands } from './config.js';
import { printFailure } from './output.js';
import { addSnapshotCommands } from './snapshots.js';
import { addWorkspaceCommands } from './workspaces.js';

const program = createProgram(
  'ws-ckpt',
  "ws-ckpt's commands, served by epochfs. A snapshot is a checkpoint.",
);

addSnapshotCommands(program);
addWorkspaceCommands(program);
addConfigCommands(program);
addPluginCommands(program, 'openclaw');

void runCommandLine(program, printFailure);

#!/usr/bin/env node
import { type CommonOptions, wantsJson } from './command.js';
import { addCommandsFor } from './commands/all.js';
import { addCompletionServer } from './completion.js';
import { quotingHint, revertHint } from './habits.js';
import { createProgram, runCommandLine } from './program.js';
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

A REF is a checkpoint's name, a unique prefix of it, a handoff's label, "latest", or a time such as @10m or @14:32.`,
);

const advice = quotingHint(process.argv.slice(2)) ?? revertHint(process.argv.slice(2));
if (advice) program.showHelpAfterError(`hint: ${advice}`);

addCommandsFor(program, process.argv[2]);
if (process.argv[2] === 'completion-server') addCompletionServer(program);

let options: CommonOptions = {};
program.hook('preAction', (_, command) => void (options = command.opts()));

void runCommandLine(program, ({ code, message, hint }) => {
  printError(message, advice ?? hint);
  if (wantsJson(options)) printJson({ error: { code, message, hint: hint ?? null } });
});

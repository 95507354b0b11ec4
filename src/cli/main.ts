#!/usr/bin/env node
import { type CommonOptions, wantsJson } from './command.js';
import { addCheckpointCommand } from './commands/checkpoint.js';
import { addHookCommand } from './commands/hook.js';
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

/** Agents run `checkpoint` and `hook` at every step, so those start without the other commands. */
async function addCommandsFor(name: string | undefined): Promise<void> {
  if (name === 'checkpoint' || name === 'cp') addCheckpointCommand(program);
  else if (name === 'hook') addHookCommand(program);
  else (await import('./commands/all.js')).addAllCommands(program);
  if (name === 'completion-server') (await import('./completion.js')).addCompletionServer(program);
}

let options: CommonOptions = {};
program.hook('preAction', (_, command) => void (options = command.opts()));

void addCommandsFor(process.argv[2]).then(() =>
  runCommandLine(program, ({ code, message, hint }) => {
    printError(message, advice ?? hint);
    if (wantsJson(options)) printJson({ error: { code, message, hint: hint ?? null } });
  }),
);

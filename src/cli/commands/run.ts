import type { ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import type { Command } from 'commander';
import { type RunResult, Workspace } from '../../sdk/index.js';
import { codeOf } from '../../system/errors.js';
import { describeHeadMove } from '../changes.js';
import { addWorkspaceCommand, type CommonOptions, nonBlank, snakeCase, wantsJson } from '../command.js';
import { count, printError, printJson, warn } from '../terminal.js';
import { mountWorkspace } from './mount.js';

interface RunFlags extends CommonOptions {
  session?: string;
  rollbackOnFailure?: boolean;
  force?: boolean;
}

const FROM_KEYBOARD = ['SIGINT', 'SIGQUIT'] as const;
const FORWARDED = [...FROM_KEYBOARD, 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'] as const;

function isInForeground(): boolean {
  const stat = fs.readFileSync('/proc/self/stat', 'utf8');
  const [, , group, , , foregroundGroup] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return group === foregroundGroup;
}

function dieOf(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal).kill(process.pid, signal);
}

/**
 * Listens before the command starts, or a signal just then would leave it running alone.
 * The terminal sends Ctrl-C to the command itself, which must not get it twice.
 */
function forwardSignals(): (child: ChildProcess) => void {
  let child: ChildProcess | undefined;
  for (const signal of FORWARDED) {
    process.on(signal, () => {
      if (!child) dieOf(signal);
      else if (!(FROM_KEYBOARD.some((key) => key === signal) && isInForeground())) child.kill(signal);
    });
  }
  return (spawned) => void (child = spawned);
}

function printOutcome({ error, problem, reverted, after }: RunResult, program: string): void {
  if (error) printError(`cannot run ${program}: ${error}`);
  if (problem) printError(problem.message, problem.hint);
  if (reverted?.changes.length)
    warn(
      `the command failed, so ${count(reverted.changes.length, 'change')} went back; \`epochfs redo\` or the checkpoint ${after} has them`,
    );
  if (reverted?.headMoved) warn(`git's HEAD moved ${describeHeadMove(reverted.headMoved)}, and stays there`);
}

export function addRunCommand(program: Command): void {
  addWorkspaceCommand(
    program,
    'run',
    'Run a command in the workspace, between two checkpoints, as a session',
    ['run -- claude', 'run --session fix-42 --rollback-on-failure -- npm run migrate'],
  )
    .argument('<command...>', 'the command and its arguments')
    .option('--session <id>', 'the session that its writes belong to (default: a new one)', nonBlank)
    .option('--rollback-on-failure', 'take its changes back if it fails')
    .option('--force', 'mount although other processes stand in the directory')
    .passThroughOptions()
    .action(async (command: string[], flags: RunFlags) => {
      const workspace = await Workspace.open(flags.workspace).catch((error: unknown) => {
        if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
        return Workspace.create(flags.workspace ?? '.');
      });
      await mountWorkspace(workspace, { force: flags.force });
      const result = await workspace.run(command, { ...flags, onSpawn: forwardSignals() });
      printOutcome(result, command[0]!);
      if (wantsJson(flags)) printJson(snakeCase(result));
      process.exitCode = result.exitCode;
      // A shell stops its script only if the child died of the signal. Node itself handles the others.
      const { signal } = result;
      if (signal && ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'].includes(signal)) dieOf(signal);
    });
}

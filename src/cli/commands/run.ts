import type { ChildProcess } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import type { Command } from 'commander';
import { operations } from '../../api/operations/index.js';
import type { ApplyResult, DiffStat, RunResult } from '../../api/results/index.js';
import { currentDirectory } from '../../home/paths.js';
import { Registry } from '../../home/registry.js';
import { projectAround } from '../../sdk/surroundings/git.js';
import { Workspace } from '../../sdk/workspace.js';
import { codeOf } from '../../system/errors.js';
import { processInfo } from '../../system/processes.js';
import { describeHeadMove, statLines } from '../changes.js';
import { snakeCase, wantsJson } from '../command.js';
import { mountWorkspace, remindToEnter } from '../mounting.js';
import { addOperation, type Invocation } from '../operation.js';
import { patternsFrom, refusalLines } from '../rules.js';
import { count, plain, printError, printJson, warn, word } from '../terminal.js';
import { nonBlank } from '../values.js';

const SUMMARY_LINES = 40;
const FROM_KEYBOARD = ['SIGINT', 'SIGQUIT'] as const;
const FORWARDED = [...FROM_KEYBOARD, 'SIGTERM', 'SIGHUP', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'] as const;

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
      else if (!(FROM_KEYBOARD.some((key) => key === signal) && processInfo(process.pid)!.inForeground))
        child.kill(signal);
    });
  }
  return (spawned) => void (child = spawned);
}

function warnOfKept({ kept, keptRepositories, target }: ApplyResult): void {
  const say = (paths: string[], way: string): void => {
    if (paths.length > 0)
      warn(
        `someone else has changed ${paths.slice(0, 20).join(', ')}, so the command's changes there stay; ${way}`,
      );
  };
  say(
    kept.filter((path) => !keptRepositories.includes(path)),
    `\`epochfs revert ${target} PATH\` restores one`,
  );
  say(
    keptRepositories,
    `\`epochfs rollback ${target}\` brings the old repository back, with the whole workspace as it was then`,
  );
}

function printOutcome({ error, problem, reverted, after }: RunResult, program: string): void {
  if (error) printError(`cannot run ${program}: ${error}`);
  if (problem) printError(problem.message, problem.hint);
  if (reverted?.changes.length)
    warn(
      `the command failed, so ${count(reverted.changes.length, 'change')} went back; \`epochfs redo\` or the checkpoint ${after} has them`,
    );
  if (reverted) warnOfKept(reverted);
  if (reverted?.headMoved) warn(`git's HEAD moved ${describeHeadMove(reverted.headMoved)}, and stays there`);
}

/** The command has had standard output, so this goes to standard error. */
function printSummary({ refused, fork }: RunResult): void {
  const lines = [
    ...refusalLines(refused),
    ...(fork
      ? [
          `In the fork ${plain(fork.path)}:`,
          ...(fork.changes ? briefStatLines(fork.changes) : []),
          `To keep the changes: epochfs merge ${word(fork.path)}`,
          `To remove the fork:  epochfs unmount ${word(fork.path)} --discard`,
        ]
      : []),
  ];
  if (lines.length > 0) process.stderr.write(`${stripVTControlCharacters(lines.join('\n'))}\n`);
}

function briefStatLines(changes: DiffStat): string[] {
  const lines = statLines(changes).map((line) => line.replace(/; --all unfolds the rest$/, ''));
  const more = lines.length - 2 - SUMMARY_LINES;
  return more > 0 ? [...lines.slice(0, SUMMARY_LINES), `… and ${more} more`, ...lines.slice(-2)] : lines;
}

async function run({
  command: { args },
  flags,
  inputFor,
}: Invocation<'run', { force?: boolean; fork?: true | string }>): Promise<void> {
  const workspace = await Workspace.open(flags.workspace).catch((error: unknown) => {
    if (codeOf(error) !== 'WORKSPACE_NOT_FOUND') throw error;
    return Workspace.create(flags.workspace ?? projectAround(new Registry(), currentDirectory()) ?? '.');
  });
  const { alreadyMounted } = await mountWorkspace(workspace, { force: flags.force }, false);
  const { protect, ...input } = inputFor(workspace);
  const result = await workspace.run(args, {
    ...input,
    protect: protect && patternsFrom(workspace, protect),
    fork: flags.fork,
    onWarning: warn,
    onSpawn: forwardSignals(),
  });
  printOutcome(result, args[0]!);
  printSummary(result);
  // Only now, since the command's output would bury it.
  if (!alreadyMounted) remindToEnter(workspace);
  if (wantsJson(flags)) printJson(snakeCase(result));
  process.exitCode = result.exitCode;
  // A shell stops its script only if the child died of the signal. Node itself handles the others.
  const { signal } = result;
  if (signal && ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'].includes(signal)) dieOf(signal);
}

const DETAILS = `It mounts the workspace if needed. Outside any, it mounts the root of the git repository, or
else the current directory. It sets what git and pnpm need in a mount. The command starts in the
current directory if that is in the workspace, and otherwise in its root; it is not run if the
current directory has been removed. It gets the terminal, but no descriptor above 2. A new session
is named run- and eight hex digits. With --rollback-on-failure, a conflict is reported and changes
nothing. The exit code is the command's: 128 plus the number of a signal, 127 if it is not found,
and 126 if it cannot start. SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 and SIGALRM are
passed on, except for the first two in a terminal's foreground, since the terminal sends those
itself. In a fork, the command finds the fork at the origin's path too, and with --fork it starts
there. The JSON follows the command's own output.`;

export function addRunCommand(program: Command): void {
  const examples = [
    'run -- claude',
    'run --session fix-42 --rollback-on-failure -- npm run migrate',
    'run --fork --hide .env -- claude',
    'run --protect tests/ -- codex',
  ];
  addOperation(program, 'run', { details: DETAILS, examples }, run)
    .argument('<command...>', 'the command and its arguments')
    .option('--fork [dir]', 'run it in a new fork, by default beside the workspace', nonBlank)
    .option('--force', operations.mount.input.force.help)
    .passThroughOptions();
}

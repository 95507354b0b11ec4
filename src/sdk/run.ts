import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { currentDirectory } from '../home/paths.js';
import type { ApplyResult } from '../api/results/history.js';
import { codeOf, EpochfsError, messageOf, toEpochfsError } from '../system/errors.js';
import { isWithin } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { setTag, tagFor, tagOf } from '../system/tags.js';
import type { TurnOptions } from './options.js';
import type { Workspace } from './workspace.js';

export interface RunOptions {
  /** Generated if left out. */
  session?: string;
  /** Take back the command's changes if it fails. */
  rollbackOnFailure?: boolean;
  /** Called with the command's process, for passing on signals. */
  onSpawn?: (child: ChildProcess) => void;
}

export interface RunResult {
  session: string;
  /** As a shell gives it: 128 plus the number of a signal, 127 if there is no such command, 126 if it cannot run. */
  exitCode: number;
  signal: NodeJS.Signals | null;
  /** Why the command could not be started. */
  error: string | null;
  /** The checkpoints around the command. */
  before: string;
  after: string | null;
  /** What was taken back after a failure. */
  reverted: ApplyResult | null;
  /** What went wrong after the command had ended, such as a conflict. It does not hide the exit code. */
  problem: Pick<EpochfsError, 'code' | 'message' | 'hint'> | null;
}

/** Where a command runs. With `keep`, an agent's hooks stay in this session instead of beginning their own. */
interface Place {
  session: string;
  cwd: string;
  keep: boolean;
}

type Outcome = Pick<RunResult, 'exitCode' | 'signal' | 'error'>;

const MESSAGE_LENGTH = 1000;

/** The child must have the tag from its first instruction, so this process wears it for the moment of the fork. */
function spawnInSession([program, ...args]: string[], { session, cwd, keep }: Place): ChildProcess {
  const own = tagOf(process.pid);
  try {
    setTag(process.pid, tagFor(session));
  } catch (cause) {
    throw new Error('a session needs an unlimited hard limit on file locks (`ulimit -Hx`)', { cause });
  }
  try {
    return spawn(program!, args, {
      cwd,
      stdio: 'inherit',
      env: {
        ...process.env,
        PWD: cwd,
        EPOCHFS_SESSION: session,
        EPOCHFS_KEEP_SESSION: keep ? '1' : undefined,
      },
    });
  } finally {
    setTag(process.pid, own);
  }
}

function notStarted(error: unknown): Outcome {
  return codeOf(error) === 'ENOENT'
    ? { exitCode: 127, signal: null, error: 'command not found' }
    : { exitCode: 126, signal: null, error: messageOf(error) };
}

function outcomeOf(child: ChildProcess): Promise<Outcome> {
  return new Promise((resolve) => {
    child.on('exit', (code, signal) =>
      resolve({ exitCode: code ?? 128 + constants.signals[signal!], signal, error: null }),
    );
    child.on('error', (error) => {
      if (child.pid === undefined) resolve(notStarted(error));
    });
  });
}

/** Node throws for some of the reasons that a program cannot start, and emits an event for others. */
async function execute(command: string[], place: Place, onSpawn: RunOptions['onSpawn']): Promise<Outcome> {
  let child: ChildProcess;
  try {
    child = spawnInSession(command, place);
  } catch (error) {
    return notStarted(error);
  }
  const outcome = outcomeOf(child);
  onSpawn?.(child);
  return outcome;
}

/** A command that was meant for a directory that has been removed must not run at the root instead. */
function startingDirectory(root: string): string {
  const here = currentDirectory();
  if (here === root || !isWithin(root, here)) return root;
  if (existsSync(here)) return here;
  throw new EpochfsError('INVALID_PATH', `the current directory, ${here}, has been removed`, 'enter another');
}

/** Another run of the same session may have ended the turn. This one's work still gets its checkpoint. */
async function endTurn(workspace: Workspace, session: string, notes: TurnOptions): Promise<string> {
  const { name } = await workspace.endTurn(session, notes).catch((error: unknown) => {
    if (codeOf(error) !== 'NOTHING_TO_DO') throw error;
    return workspace.checkpoint({ ...notes, session, automatic: true });
  });
  return name;
}

/** Runs a command as one turn of a session, with the standard input and output of this process. */
export async function run(workspace: Workspace, command: string[], options: RunOptions): Promise<RunResult> {
  const { session = `run-${randomBytes(4).toString('hex')}`, rollbackOnFailure, onSpawn } = options;
  const message = command.map(shellQuote).join(' ').slice(0, MESSAGE_LENGTH);
  const cwd = startingDirectory(workspace.path);
  const { name: before } = await workspace.beginTurn(session, { message });
  const keep = options.session !== undefined || rollbackOnFailure === true;
  const result: RunResult = {
    session,
    ...(await execute(command, { session, cwd, keep }, onSpawn)),
    before,
    after: null,
    reverted: null,
    problem: null,
  };
  try {
    result.after = await endTurn(workspace, session, { message, metadata: { exit_code: result.exitCode } });
    if (rollbackOnFailure && result.exitCode !== 0)
      result.reverted = await workspace.revert(before, { session });
  } catch (error) {
    const { code, message, hint } = toEpochfsError(error);
    result.problem = { code, message, hint };
  }
  return result;
}

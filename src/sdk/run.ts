import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import type { CheckpointInfo, RunResult } from '../api/results/index.js';
import { toFailure } from '../api/wire.js';
import { currentDirectory } from '../home/paths.js';
import { codeOf, EpochfsError, messageOf, toEpochfsError } from '../system/errors.js';
import { groupLockOut } from '../system/lock-out.js';
import { isWithin } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { setTag, tagFor, tagOf } from '../system/tags.js';
import type { Client } from './client.js';
import type { RunOptions } from './options.js';
import { environmentFor } from './surroundings/index.js';

/** Where a command runs. With `keep`, an agent's hooks stay in this session instead of beginning their own. */
interface Surroundings {
  session: string;
  cwd: string;
  keep: boolean;
  env: NodeJS.ProcessEnv;
}

type Outcome = Pick<RunResult, 'exitCode' | 'signal' | 'error'>;

const MESSAGE_LENGTH = 1000;

/** The child must have the tag from its first instruction, so this process wears it for the moment of the fork. */
function spawnInSession(
  [program, ...args]: string[],
  { session, cwd, keep, env }: Surroundings,
): ChildProcess {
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
        ...env,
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
async function execute(
  command: string[],
  surroundings: Surroundings,
  onSpawn: RunOptions['onSpawn'],
): Promise<Outcome> {
  let child: ChildProcess;
  try {
    child = spawnInSession(command, surroundings);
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

/**
 * An agent's hooks or another run of the same session may have ended the turn. The command's end still gets a
 * checkpoint, but what has changed since the last one may then be anyone's.
 */
async function endTurn(
  client: Client,
  start: CheckpointInfo,
  { exitCode, signal }: Outcome,
): Promise<string> {
  const notes = { session: start.session!, message: start.message!, metadata: { exit_code: exitCode } };
  const { name } = await client
    .call('endTurn', { ...notes, turn: start.turn!, cutShort: signal !== null })
    .catch((error: unknown) => {
      if (codeOf(error) !== 'NOTHING_TO_DO') throw error;
      return client.call('checkpoint', { ...notes, automatic: true, apart: true });
    });
  return name;
}

function checkCommand(command: string[]): void {
  if (!Array.isArray(command) || command.some((word) => typeof word !== 'string'))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'the command must be an array of strings',
      "give it like ['npm', 'test']",
    );
  if (command.length === 0 || command[0] === '')
    throw new EpochfsError('INVALID_ARGUMENT', 'the command is empty', 'name a program');
}

/** Runs a command as one turn of a session, with the standard input and output of this process. */
export async function run(client: Client, command: string[], options: RunOptions): Promise<RunResult> {
  checkCommand(command);
  const { session = `run-${randomBytes(4).toString('hex')}`, rollbackOnFailure, onSpawn } = options;
  const message = command.map(shellQuote).join(' ').slice(0, MESSAGE_LENGTH);
  const lockOut = groupLockOut(client.place.path);
  if (lockOut) throw new EpochfsError('IO_ERROR', lockOut.cause, lockOut.fix);
  const cwd = startingDirectory(client.place.path);
  const env = await environmentFor(client.place.path);
  const start = await client.call('beginTurn', { session, pid: process.pid, message });
  const keep = options.session !== undefined || rollbackOnFailure === true;
  const result: RunResult = {
    session,
    ...(await execute(command, { session, cwd, keep, env }, onSpawn)),
    before: start.name,
    after: null,
    reverted: null,
    problem: null,
  };
  try {
    result.after = await endTurn(client, start, result);
    if (rollbackOnFailure && result.exitCode !== 0)
      result.reverted = await client.call('revert', { ref: result.before, session });
  } catch (error) {
    result.problem = toFailure(toEpochfsError(error));
  }
  return result;
}

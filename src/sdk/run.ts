import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { basename, join, relative } from 'node:path';
import type { CheckpointInfo, RunResult } from '../api/results/index.js';
import { toFailure } from '../api/wire.js';
import { canonical, currentDirectory } from '../home/paths.js';
import { codeOf, EpochfsError, messageOf, toEpochfsError } from '../system/errors.js';
import { groupLockOut } from '../system/lock-out.js';
import { isWithin } from '../system/mounts.js';
import { shellQuote } from '../system/shell.js';
import { setTag, tagFor, tagOf } from '../system/tags.js';
import { Client } from './client.js';
import type { RunOptions } from './options.js';
import { newForkPath, plainStage, type Stage, stageFor } from './stage.js';
import { environmentFor } from './surroundings/index.js';

/** Where a command runs. With `keep`, an agent's hooks stay in this session instead of beginning their own. */
interface Surroundings {
  session: string;
  cwd: string;
  keep: boolean;
  env: NodeJS.ProcessEnv;
  stage: Stage;
}

type Outcome = Pick<RunResult, 'exitCode' | 'signal' | 'error'>;

const MESSAGE_LENGTH = 1000;

/** The child must have the tag from its first instruction, so this process wears it for the moment of the fork. */
function spawnInSession(command: string[], { session, cwd, keep, env, stage }: Surroundings): ChildProcess {
  const [program, ...args] = stage.wrap(command, cwd);
  const own = tagOf(process.pid);
  try {
    setTag(process.pid, tagFor(session));
  } catch (cause) {
    throw new Error('a session needs an unlimited hard limit on file locks (`ulimit -Hx`)', { cause });
  }
  try {
    return spawn(program!, args, {
      // The directory may exist only where the command runs.
      cwd: program === command[0] ? cwd : '/',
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
): Promise<CheckpointInfo> {
  const notes = { session: start.session!, message: start.message!, metadata: { exit_code: exitCode } };
  return client
    .call('endTurn', { ...notes, turn: start.turn!, start: start.name, cutShort: signal !== null })
    .catch((error: unknown) => {
      if (codeOf(error) !== 'NOTHING_TO_DO') throw error;
      return client.call('checkpoint', { ...notes, automatic: true, apart: true });
    });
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

/** All that the session is to leave alone. Each list holds by itself. */
async function rulesOf(client: Client, { protect = [], readOnly, enforce }: RunOptions): Promise<string[][]> {
  const enforced =
    enforce === undefined ? [] : await (await import('./handoff/index.js')).doNotPatterns(client, enforce);
  return [protect, enforced, readOnly ? ['*'] : []].filter(({ length }) => length > 0);
}

/** An agent's hooks may have renamed the start. The refusals of the sessions that they began count too. */
async function recordOf(
  client: Client,
  start: CheckpointInfo,
  end: CheckpointInfo,
): Promise<Pick<RunResult, 'before' | 'refused'>> {
  if (end.edge === 'end') return { before: start.name, refused: end.refused ?? [] };
  const since = (await client.call('list', {})).filter(({ createdAt }) => createdAt >= start.createdAt);
  const renamed = since.find((one) => one.createdAt === start.createdAt && one.session === start.session);
  return {
    before: (renamed ?? start).name,
    refused: since.flatMap(({ refused = [] }) => refused),
  };
}

async function runTurn(
  client: Client,
  command: string[],
  surroundings: Surroundings,
  options: RunOptions,
): Promise<RunResult> {
  const { session } = surroundings;
  const message = command.map(shellQuote).join(' ').slice(0, MESSAGE_LENGTH);
  const start = await client.call('beginTurn', { session, pid: process.pid, message });
  const outcome = await execute(command, surroundings, options.onSpawn);
  const result: RunResult = {
    session,
    ...outcome,
    before: start.name,
    after: null,
    reverted: null,
    problem: null,
    refused: [],
    fork: null,
  };
  try {
    const end = await endTurn(client, start, result);
    Object.assign(result, { after: end.name }, await recordOf(client, start, end));
    if (options.rollbackOnFailure && result.exitCode !== 0)
      result.reverted = await client.call('revert', { ref: result.before, session });
  } catch (error) {
    result.problem = toFailure(toEpochfsError(error));
  }
  return result;
}

async function runInFork(
  origin: Client,
  go: (fork: Client) => Promise<RunResult>,
  { fork: given, hide, onWarning }: RunOptions,
): Promise<RunResult> {
  const { folder, path: root } = origin.place;
  const path =
    typeof given === 'string' ? canonical(given) : newForkPath(root, `${basename(root).slice(0, 50)}-fork`);
  const { warnings } = await origin.call('fork', { path, hide, exempt: [process.pid] });
  for (const warning of warnings) onWarning?.(warning);
  const fork = new Client({
    folder,
    path,
    branch: folder.read().forks!.find((one) => one.path === path)!.branch,
  });
  try {
    const result = await go(fork);
    const changes = await fork.call('diffStat', { from: result.before }).catch(() => null);
    return { ...result, fork: { path, changes } };
  } catch (error) {
    // The command has not started.
    await fork.call('unmount', { discard: true }).catch(() => {});
    throw error;
  } finally {
    await fork.close();
  }
}

/** Runs a command as one turn of a session, with the standard input and output of this process. */
export async function run(client: Client, command: string[], options: RunOptions): Promise<RunResult> {
  checkCommand(command);
  const { session = `run-${randomBytes(4).toString('hex')}`, fork, onWarning } = options;
  const root = client.place.path;
  if (options.hide && !fork)
    throw new EpochfsError('INVALID_ARGUMENT', 'only a new fork can hide paths', 'add --fork');
  const lockOut = groupLockOut(root);
  if (lockOut) throw new EpochfsError('IO_ERROR', lockOut.cause, lockOut.fix);
  const [here, env] = [startingDirectory(root), await environmentFor(root)];
  for (const patterns of await rulesOf(client, options)) {
    const warnings = await client.call('restrict', { session, patterns });
    for (const warning of patterns === options.protect ? warnings : []) onWarning?.(warning);
  }
  const keep = options.session !== undefined || options.rollbackOnFailure === true;
  const go = async (place: Client): Promise<RunResult> => {
    const stage = options.withoutNamespace ? plainStage(place.place.path) : await stageFor(place);
    if (stage.warning) onWarning?.(stage.warning);
    const cwd = fork ? join(stage.root, relative(root, here)) : here;
    return runTurn(place, command, { session, cwd, keep, env, stage }, options).finally(() => stage.close());
  };
  return fork ? runInFork(client, go, options) : go(client);
}

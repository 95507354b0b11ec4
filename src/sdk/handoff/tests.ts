/** Tests run in a throwaway fork: nobody else can change what they test, and nothing that they leave stays. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { TestRun } from '../../api/results/index.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { Client } from '../client.js';
import type { TestHooks } from '../options.js';
import { runCommand } from './command.js';
import { redact } from './redact.js';

export type Test = Pick<TestRun, 'command' | 'timeoutSeconds'>;

const MAX_TIMEOUT_SECONDS = 86_400;

export function checkTimeout(seconds: number | undefined): void {
  if (seconds === undefined || (typeof seconds === 'number' && seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS))
    return;
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    `the timeout cannot be ${seconds} seconds`,
    `give more than 0, and at most ${MAX_TIMEOUT_SECONDS}`,
  );
}

export function escapeWarnings(root: string, tests: Test[]): string[] {
  const namesRoot = ({ command }: Test): boolean =>
    command
      .split(root)
      .slice(1)
      .some((rest) => !/^[\w.-]/.test(rest));
  return tests.some(namesRoot)
    ? [
        `a test names ${root}, and so works on the live files and not on its fork; use paths relative to the root`,
      ]
    : [];
}

/** Beside the workspace if that may be, so that `../library` means the same to a test. */
function forkPathFor(root: string): string {
  const mayWrite = tolerating(
    ['EACCES', 'EROFS', 'EPERM'],
    () => fs.accessSync(dirname(root), fs.constants.W_OK) ?? true,
  );
  return join(
    mayWrite ? dirname(root) : fs.realpathSync(tmpdir()),
    `epochfs-tests-${randomBytes(4).toString('hex')}`,
  );
}

/** `use` gets the fork's directory, and a client of the fork. */
async function inThrowaway<T>(
  client: Client,
  from: string,
  use: (path: string, fork: Client) => Promise<T>,
): Promise<T> {
  // The server discards the fork when this connection ends, even if we are killed.
  const [lease, path] = [new Client(client.place), forkPathFor(client.place.path)];
  try {
    const fork = new Client({ ...client.place, path, branch: await lease.call('throwaway', { path, from }) });
    return await use(path, fork).finally(() =>
      fork.call('unmount', { force: true }).finally(() => fork.close()),
    );
  } finally {
    await lease.close();
  }
}

/** Runs them in order, on the state of a checkpoint or of `live`. `afterEach` may add to what a run records. */
export async function runTests(
  client: Client,
  from: string,
  tests: Test[],
  { onTest, signal }: TestHooks,
  afterEach?: (fork: Client) => Promise<Partial<TestRun>>,
): Promise<TestRun[]> {
  const stopIfAsked = (): void => {
    if (signal?.aborted)
      throw new EpochfsError('INTERRUPTED', 'the tests were interrupted', 'run the command again');
  };
  if (tests.length === 0) return [];
  return inThrowaway(client, from, async (path, fork) => {
    const runs: TestRun[] = [];
    for (const { command, timeoutSeconds } of tests) {
      stopIfAsked();
      onTest?.(redact(command));
      const run = await runCommand(command, path, timeoutSeconds, signal);
      stopIfAsked();
      runs.push({ ...run, ...(await afterEach?.(fork)) });
    }
    return runs;
  });
}

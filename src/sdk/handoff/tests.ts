/** Tests run in a throwaway fork: nobody else can change what they test, and nothing that they leave stays. */
import type { TestRun } from '../../api/results/index.js';
import { EpochfsError } from '../../system/errors.js';
import { Client } from '../client.js';
import type { TestHooks } from '../options.js';
import { newForkPath, type Stage, stageFor } from '../stage.js';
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

function namesPath(path: string, { command }: Test): boolean {
  return command
    .split(path)
    .slice(1)
    .some((rest) => !/^[\w.-]/.test(rest));
}

/** `use` gets a client of the fork. */
async function inThrowaway<T>(
  client: Client,
  from: string,
  use: (stage: Stage, fork: Client) => Promise<T>,
): Promise<T> {
  // The server discards the fork when this connection ends, even if we are killed.
  const [lease, path] = [new Client(client.place), newForkPath(client.place.path, 'epochfs-tests')];
  try {
    const fork = new Client({ ...client.place, path, branch: await lease.call('throwaway', { path, from }) });
    let stage: Stage | undefined;
    try {
      return await use((stage = await stageFor(fork)), fork);
    } finally {
      stage?.close();
      await fork.call('unmount', { force: true }).finally(() => fork.close());
    }
  } finally {
    await lease.close();
  }
}

/** Runs them in order, on the state of a checkpoint or of `live`. It may add to `warnings`, and `afterEach` to what a run records. */
export async function runTests(
  client: Client,
  from: string,
  tests: Test[],
  { onTest, signal, prepare }: TestHooks & { prepare?: (fork: Client) => Promise<unknown> },
  warnings: string[],
  afterEach?: (fork: Client) => Promise<Partial<TestRun>>,
): Promise<TestRun[]> {
  const stopIfAsked = (): void => {
    if (signal?.aborted)
      throw new EpochfsError('INTERRUPTED', 'the tests were interrupted', 'run the command again');
  };
  if (tests.length === 0) return [];
  return inThrowaway(client, from, async (stage, fork) => {
    const root = client.place.path;
    if (stage.warning && tests.some((test) => namesPath(root, test)))
      warnings.push(
        `a test names ${root}, and so works on the live files and not on its fork; use paths relative to the root`,
      );
    await prepare?.(fork);
    const runs: TestRun[] = [];
    for (const { command, timeoutSeconds } of tests) {
      stopIfAsked();
      onTest?.(redact(command));
      const run = await runCommand(command, stage, timeoutSeconds, signal);
      stopIfAsked();
      runs.push({ ...run, ...(await afterEach?.(fork)) });
    }
    return runs;
  });
}

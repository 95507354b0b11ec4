import type { Input } from '../../api/operations/index.js';
import type { Observations, ReplayedTest, ReplayResult, TestRun } from '../../api/results/index.js';
import type { Client } from '../client.js';
import type { TestHooks } from '../options.js';
import { intactRecord, redactedRun } from './stored.js';
import { checkTimeout, runTests } from './tests.js';

function outcomeOf(recorded: TestRun, replayed: TestRun): ReplayedTest['outcome'] {
  if (replayed.exitCode === null) return 'error';
  if ((recorded.exitCode === 0) === (replayed.exitCode === 0)) return 'consistent';
  return replayed.exitCode === 0 ? 'improved' : 'regression';
}

export async function replay(client: Client, options: Input<'replay'> & TestHooks): Promise<ReplayResult> {
  const { ref, atCheckpoint = false, timeoutSeconds } = options;
  checkTimeout(timeoutSeconds);
  const { name, stored } = await intactRecord(client, ref);
  const recorded = (JSON.parse(stored!.observed) as Observations).tests;
  const commands = recorded.map((run) => ({ ...run, timeoutSeconds: timeoutSeconds ?? run.timeoutSeconds }));
  const warnings: string[] = [];
  const runs = await runTests(client, atCheckpoint ? name : 'live', commands, options, warnings);
  const tests = runs.map((run, i) => ({
    outcome: outcomeOf(recorded[i]!, run),
    recorded: redactedRun(recorded[i]!),
    replayed: redactedRun(run),
  }));
  const worst = (['error', 'regression'] as const).find((bad) =>
    tests.some(({ outcome }) => outcome === bad),
  );
  return {
    name,
    atCheckpoint,
    verdict: worst ?? 'consistent',
    tests,
    warnings,
  };
}

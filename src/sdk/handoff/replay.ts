import type { Observations, TestRun } from '../../api/results/handoff.js';
import { intactRecord, type Place, redactedRun } from './stored.js';
import { checkTimeout, escapeWarnings, runTests } from './tests.js';
import type { ReplayedTest, ReplayOptions, ReplayResult } from './types.js';

function outcomeOf(recorded: TestRun, replayed: TestRun): ReplayedTest['outcome'] {
  if (replayed.exitCode === null) return 'error';
  if ((recorded.exitCode === 0) === (replayed.exitCode === 0)) return 'consistent';
  return replayed.exitCode === 0 ? 'improved' : 'regression';
}

export async function replay(place: Place, ref: string, options: ReplayOptions): Promise<ReplayResult> {
  const { atCheckpoint = false, timeoutSeconds } = options;
  checkTimeout(timeoutSeconds);
  const { name, stored } = await intactRecord(place, ref);
  const recorded = (JSON.parse(stored!.observed) as Observations).tests;
  const commands = recorded.map((run) => ({ ...run, timeoutSeconds: timeoutSeconds ?? run.timeoutSeconds }));
  const runs = await runTests(place, atCheckpoint ? name : 'live', commands, options);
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
    warnings: escapeWarnings(place.workspace.path, commands),
  };
}

import type { Reporter, TestModule } from 'vitest/node';

function testsOf(modules: readonly TestModule[], state: 'skipped' | 'failed') {
  return modules.flatMap((module) => [...module.children.allTests(state)]);
}

/** Ends a run with how many tests were skipped for each reason, and with what failed, so that a log's last lines say so. */
export class SummaryReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const reasons = testsOf(modules, 'skipped').map(
      (test) => test.result().note ?? 'left out by a filter, or its set-up failed',
    );
    for (const reason of new Set(reasons))
      console.log(
        `${String(reasons.filter((other) => other === reason).length).padStart(5)} skipped: ${reason}`,
      );
    for (const test of testsOf(modules, 'failed')) {
      const [cause] = (test.result().errors?.[0]?.message ?? '').split('\n');
      console.log(`failed: ${test.module.relativeModuleId} > ${test.fullName}: ${cause.slice(0, 300)}`);
    }
    if (testsOf(modules, 'failed').length > 0)
      console.log(`EPOCHFS_TEST_SEED=${process.env.EPOCHFS_TEST_SEED} repeats the random choices`);
  }
}

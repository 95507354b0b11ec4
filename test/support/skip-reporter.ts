import type { Reporter, TestModule } from 'vitest/node';

/** Ends a run with how many tests were skipped for each reason. */
export class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const reasons = modules.flatMap((module) =>
      [...module.children.allTests('skipped')].map(
        (test) => test.result().note ?? 'left out by a filter, or its set-up failed',
      ),
    );
    for (const reason of new Set(reasons))
      console.log(
        `${String(reasons.filter((other) => other === reason).length).padStart(5)} skipped: ${reason}`,
      );
  }
}

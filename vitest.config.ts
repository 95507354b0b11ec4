import { randomInt } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { SummaryReporter } from './test/support/summary-reporter.js';

// One seed for all files, so that the summary can name it.
process.env.EPOCHFS_TEST_SEED ||= String(randomInt(2 ** 31));

/** These take longest, or wait for the clock. They start first, so that none of them runs alone at the end. */
const SLOWEST = [
  'retention/budget',
  'attach/',
  'retention/schedules',
  'install/',
  'fs/posix',
  'web/page-',
  'drivers/',
  'faults/',
  'crash/',
  'model/',
];

function rank({ moduleId }: TestSpecification): number {
  const index = SLOWEST.findIndex((name) => moduleId.includes(`/test/${name}`));
  return index < 0 ? SLOWEST.length : index;
}

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Each file gets its own process: umask, descriptors and a blocked system call stay inside it.
    pool: 'forks',
    // A test often waits for the disk or for another process, so there are more workers than processors.
    maxWorkers: Math.min(availableParallelism() + 2, 8),
    sequence: { sequencer: SlowestFirst },
    reporters: ['default', new SummaryReporter()],
    // The build is plain JavaScript, which Node loads faster by itself.
    server: { deps: { external: [/\/dist\/.*\.js$/] } },
    // Longer than a command's own timeout, so that the error names the command that hung.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});

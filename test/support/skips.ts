/** Call one of these first in a test, or give it to `beforeEach`. The run ends with a count of each reason. */
import { test, type TestContext } from 'vitest';
import { isRoot } from './paths.js';
import { isLong } from './sizes.js';

export function needsRoot({ skip }: TestContext): void {
  skip(!isRoot, 'needs root');
}

/** For a test that is slow and has no small size, or repeats others under another driver or kernel. Any other takes its size from `count`. */
export function needsLongRun({ skip }: TestContext): void {
  skip(!isLong, 'only `make test-long` runs it');
}

/** The same, in place of `test`. */
export const longTest = test.extend({
  long: [({ skip }, use) => (needsLongRun({ skip } as TestContext), use(true)), { auto: true }],
});

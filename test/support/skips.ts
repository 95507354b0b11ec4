/** Call one of these first in a test, or give it to `beforeEach`. The run ends with a count of each reason. */
import type { TestContext } from 'vitest';
import { isRoot } from './paths.js';
import { isLong } from './sizes.js';

export function needsRoot({ skip }: TestContext): void {
  skip(!isRoot, 'needs root');
}

/** For a test that means nothing at a small size. Any other takes its size from `count`. */
export function needsLongRun({ skip }: TestContext): void {
  skip(!isLong, 'only `make test-long` runs it');
}

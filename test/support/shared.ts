import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import { Sandbox } from './sandbox.js';

/**
 * One mount for all the tests of a file or `describe` block, which is quicker than one each. A test finds
 * the tree empty but the history kept, so scripts get unused checkpoint names in `$a` and `$b`.
 */
export function sharedMount(...flags: string[]): () => Sandbox {
  let box: Sandbox;
  let count = 0;
  beforeAll(async () => {
    box = new Sandbox();
    await box.mount(...flags);
  });
  beforeEach(async () => {
    count++;
    Object.assign(box.env, { a: `a${count}`, b: `b${count}` });
    await box.sh('find . "$T" -mindepth 1 -delete');
  });
  afterEach(() => box.killJobs());
  afterAll(() => box.dispose());
  return () => box;
}

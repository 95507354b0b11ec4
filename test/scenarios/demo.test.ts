import { expect, test } from 'vitest';
import { needsLongRun, NO_TIME_LIMIT, projectRoot, scratch } from '../support/index.js';

test("the README's demo proves the project identical, twice", NO_TIME_LIMIT, async (context) => {
  needsLongRun(context);
  const box = scratch();
  const printed = await box.sh(`TMPDIR=$T bash "${projectRoot}/bench/demo.sh"`, { timeout: 600_000 });
  expect(printed.match(/^Identical/gm)).toHaveLength(2);
});

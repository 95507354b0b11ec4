import { join } from 'node:path';
import { expect } from 'vitest';
import { longTest, openWorkspace, scratch } from '../support/index.js';

longTest('the server takes a scheduled checkpoint of each branch that has changed', async () => {
  const box = scratch();
  await box.mount();
  const workspace = await openWorkspace(box);
  const fork = await workspace.fork(join(box.tmp, 'fork'));
  await box.sh('echo changed >"$T/fork/f"');
  await workspace.addSchedule('* * * * *');
  // The only wait for the real clock: up to a minute, and idle.
  const scheduled = async () => (await workspace.log()).filter(({ name }) => name.startsWith('scheduled-'));
  await expect
    .poll(scheduled, { timeout: 70_000, interval: 500 })
    .toMatchObject([{ kind: 'automatic', fork: fork.path }]);
  expect((await fork.readFile('latest', 'f')).toString()).toBe('changed\n');
  await fork.close();
});

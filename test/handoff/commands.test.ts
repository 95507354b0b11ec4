/** The test commands that `save` and `replay` run. */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, killIfAlive, mountsUnder, openWorkspace, sharedMount, until } from '../support/index.js';

const shared = sharedMount();

async function pidIn(name: string): Promise<number> {
  const path = join(shared().tmp, name);
  return until('a pid', () => fs.existsSync(path) && Number(fs.readFileSync(path, 'utf8')));
}

function forkHasGone(): boolean {
  const { root } = shared();
  return mountsUnder(root).length === 1 && !fs.readdirSync(root).some((name) => name.includes('tests'));
}

test('a timeout ends the whole process group, and is an error in a replay', async () => {
  const box = shared();
  const command = `(trap '' TERM; exec sleep 100) & echo $! >"$T/pid"; wait`;
  const { observed } = await box.json('save', '--timeout', '0.3', '--test', command);
  expect(observed.tests).toMatchObject([{ exit_code: null, timeout_seconds: 0.3 }]);
  const pid = await pidIn('pid');
  await until('the command to end', () => !isRunning(pid));
  expect(await box.tryJson('replay')).toMatchObject({ code: 2, tests: [{ outcome: 'error' }] });
  expect(forkHasGone()).toBe(true);
});

test('Ctrl-C ends the test and leaves no fork; nor does SIGKILL leave one', async () => {
  const box = shared();
  const start = (file: string) =>
    box.spawn(['epochfs', 'save', '-w', box.dir, '--test', `echo $$ >"$T/${file}"; exec sleep 100`]);
  const interrupted = start('first');
  const pid = await pidIn('first');
  process.kill(interrupted.pid, 'SIGINT');
  expect(await interrupted.result()).toMatchObject({
    code: 130,
    stderr: expect.stringMatching(/has no handoff/),
  });
  expect([!isRunning(pid), forkHasGone()]).toEqual([true, true]);

  const killed = start('second');
  const orphan = await pidIn('second');
  killed.kill();
  await until('the fork to go', forkHasGone).finally(() => killIfAlive(orphan));
});

test('a test sees the saved files while others write, and what it leaves is not drift', async () => {
  const box = shared();
  const workspace = await openWorkspace(box);
  await box.sh('echo saved >a');
  const checkpoints = (await workspace.list()).length;
  const onTest = () => fs.writeFileSync(join(box.dir, 'a'), 'later\n');
  const { observed } = await workspace.save({ tests: ['mkdir .cache; cat a'], onTest });
  expect(observed.tests[0].outputTail).toBe('saved\n');
  expect((await workspace.verify()).drift.changes).toMatchObject([{ kind: 'modified', path: 'a' }]);
  expect(await workspace.list()).toHaveLength(checkpoints + 1);
});

test('a pass on files that the tests rewrote is not called verified', async () => {
  const workspace = await openWorkspace(shared());
  await shared().sh('echo old >snapshot');
  await workspace.save({ tests: ['touch new', 'echo new >snapshot', 'grep -q new snapshot'] });
  const { markdown, verification } = await workspace.resume();
  expect(verification.verdict).toBe('clean');
  expect(markdown).toContain('[VERIFIED] `touch new` passed');
  expect(markdown).toContain('[OBSERVED] `grep -q new snapshot` passed on files that the tests had changed.');
});

test('replay names each outcome, and nothing else runs a stored command', async () => {
  const box = shared();
  const workspace = await openWorkspace(box);
  const tests = [`echo >>${box.tmp}/runs`, 'test -e a', 'test ! -e a', 'test -e a && exit 3'];
  const { name } = await workspace.save({ tests });
  await box.sh('touch a');
  for (const method of ['verify', 'resume', 'handoff', 'show']) await workspace[method](name);
  await workspace.restore(name, { inPlace: true });
  await box.sh('touch a');
  const runs = () => fs.readFileSync(join(box.tmp, 'runs')).length;
  expect(runs()).toBe(1);
  const announced = [];
  const replayed = await workspace.replay(name, { onTest: (command) => announced.push([command, runs()]) });
  expect(announced).toEqual(tests.map((command, i) => [command, i === 0 ? 1 : 2]));
  expect(replayed.tests.map(({ outcome }) => outcome)).toEqual([
    'consistent',
    'improved',
    'regression',
    'consistent',
  ]);
});

test('only the end of a long output is kept', async () => {
  const { observed } = await (await openWorkspace(shared())).save({ tests: ['seq 500000'] });
  const [{ outputTail, truncated }] = observed.tests;
  expect([outputTail.length, outputTail.slice(-7), truncated]).toEqual([65536, '500000\n', true]);
});

/** The lines of several machines: merging them, and what cleanup leaves of them. */
import { expect, test } from 'vitest';
import { cloned, inDirectory, origin } from './machine.js';

async function twoMachines(prepare: string, script?: string) {
  const at = inDirectory();
  return [await origin(at, prepare, script), await cloned(at)];
}

test("pulled checkpoints do not count against a machine's own", async () => {
  const [a, b] = await twoMachines('echo 1 >f');
  await b.sh('for n in 1 2; do mkdir .epochfs/checkpoints/b$n; done; epochfs push');
  await a.sh('for n in 1 2; do mkdir .epochfs/checkpoints/a$n; done; epochfs pull; epochfs prune --keep 2');
  expect(await a.sh('cd .epochfs/checkpoints; echo [ab][12]')).toBe('a1 a2 b1 b2\n');
});

test('a merge brings back nothing that the other machine has only merged from here', async () => {
  const [a, b] = await twoMachines('echo 1 >f');
  await b.sh('echo 2 >f; echo draft >g; ck b1; epochfs push; echo 3 >f; rm g');
  await a.sh('epochfs pull; epochfs merge b1; echo new >h; ck a1; epochfs push');
  expect(await b.sh('epochfs pull >&2; epochfs merge a1 >&2; grep . *')).toBe('f:3\nh:new\n');
});

test('a merge starts where the lines parted, even if that was deleted, and cleanup keeps its next base', async () => {
  const [a, b] = await twoMachines('echo 1 >f', 'echo draft >g; ck parted; epochfs push "$R"');
  await a.sh('rm g; ck later; epochfs push; epochfs delete parted');
  await b.sh('echo 2 >f; echo draft >h; ck b1; epochfs push');
  expect(await a.sh('epochfs pull >&2; epochfs merge b1 >&2; ls')).toBe('f\nh\n');
  await b.sh('echo 3 >f; ck b2; epochfs push');
  await a.sh('rm h; epochfs pull; epochfs prune --keep 1; epochfs gc --exhaustive; epochfs merge b2');
  expect(await a.sh('grep -H . *')).toBe('f:3\n');
});

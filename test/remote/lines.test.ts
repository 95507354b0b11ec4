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

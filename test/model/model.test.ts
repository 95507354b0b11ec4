import fc from 'fast-check';
import { test } from 'vitest';
import { announce, count, Random, seed, UNHURRIED } from '../support/seed.js';
import { expectCheckpoint, expectLive } from './checks.js';
import { Model } from './model.js';
import { operations } from './operations.js';
import { Rig } from './rig.js';

const RUNS = count('MODEL_RUNS', 4, 100);
/** The most in one run. */
const STEPS = count('MODEL_STEPS', 400, 1000);
/** Each attempt at a shorter failing sequence needs a new mount. */
const SHRINK_SECONDS = count('SHRINK_SECONDS', 20, 300);

/** Looking fills the kernel's caches, so a step is not always followed by a look. */
const anyStep = fc.noShrink(
  fc.noBias(
    fc.record({
      name: fc.constantFrom(
        ...Object.entries(operations).flatMap(([name, row]) => Array(row.weight).fill(name)),
      ),
      dice: fc.nat(),
      look: fc.constantFrom('no', 'no', 'cached', 'cached', 'cold'),
    }),
  ),
);

async function play(rig: Rig, steps: { name: string; dice: number; look: string }[]): Promise<number> {
  const model = new Model();
  let done = 0;
  for (const { name, dice, look } of steps) {
    if (operations[name].needs?.(model) === false) continue;
    await operations[name].run({ rig, model, random: new Random(dice) });
    if (look !== 'no') await expectLive(rig, model, look === 'cold');
    done++;
  }
  for (const cold of [false, true]) await expectLive(rig, model, cold);
  for (const name of model.checkpoints.keys()) await expectCheckpoint(rig, model, name);
  return done;
}

test('a mount agrees with a naive model', UNHURRIED, async () => {
  announce(`model: ${RUNS} runs`);
  let [done, deadline] = [0, Infinity];
  const agrees = fc.asyncProperty(fc.array(anyStep, { maxLength: STEPS, size: 'max' }), async (steps) => {
    if (Date.now() > deadline) return;
    await Rig.run(async (rig) => void (done += await play(rig, steps))).catch((error) => {
      deadline = Math.min(deadline, Date.now() + SHRINK_SECONDS * 1000);
      throw error;
    });
  });
  const { failed, errorInstance } = await fc.check(agrees, { seed, numRuns: RUNS, unbiased: true });
  if (failed) throw errorInstance;
  announce(`model: ${done} operations in ${RUNS} runs agreed`);
});

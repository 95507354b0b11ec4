import fc from 'fast-check';
import { test } from 'vitest';
import { announce, count, NO_TIME_LIMIT, Random, seed } from '../support/index.js';
import { expectCheckpoint, expectLive } from './checks.js';
import { Model } from './model.js';
import { operations } from './operations.js';
import { RealWorkspace } from './real-workspace.js';

const RUNS = count('MODEL_RUNS', 2, 100);
/** The most in one run. */
const STEPS = count('MODEL_STEPS', 250, 1000);
/** Each attempt at a shorter failing sequence needs a new mount. */
const SHRINK_SECONDS = count('SHRINK_SECONDS', 20, 300);

const WEIGHTS = Object.fromEntries(Object.entries(operations).map(([name, { weight }]) => [name, weight]));
/** Among all operations, files that are alike but for their names or attributes are too rare. */
const MIXES = {
  'all operations': WEIGHTS,
  'hard links and attributes': {
    ...{ create: 4, link: 8, unlink: 6, rename: 2, replace: 3, chmod: 4, setxattr: 1, write: 1, mkdir: 1 },
    ...{ checkpoint: 4, revert: 4, undo: 1, redo: 1, fork: 1, merge: 1 },
  },
};

/** Looking fills the kernel's caches, so a step is not always followed by a look. */
function anyStep(weights: Record<string, number>) {
  return fc.noShrink(
    fc.noBias(
      fc.record({
        name: fc.constantFrom(
          ...Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name)),
        ),
        stepSeed: fc.nat(),
        look: fc.constantFrom('no', 'no', 'cached', 'cached', 'cold'),
      }),
    ),
  );
}

async function play(
  real: RealWorkspace,
  steps: { name: string; stepSeed: number; look: string }[],
): Promise<number> {
  const model = new Model();
  let done = 0;
  for (const { name, stepSeed, look } of steps) {
    if (operations[name].needs?.(model) === false) continue;
    await operations[name].run({ real, model, random: new Random(stepSeed) });
    if (look !== 'no') await expectLive(real, model, look === 'cold');
    done++;
  }
  for (const cold of [false, true]) await expectLive(real, model, cold);
  for (const name of model.checkpoints.keys()) await expectCheckpoint(real, model, name);
  return done;
}

test.for(Object.keys(MIXES))('a mount agrees with a naive model: %s', NO_TIME_LIMIT, async (mix) => {
  announce(`model: ${RUNS} runs`);
  let [done, deadline] = [0, Infinity];
  const agrees = fc.asyncProperty(
    fc.array(anyStep(MIXES[mix]), { maxLength: STEPS, size: 'max' }),
    async (steps) => {
      if (Date.now() > deadline) return;
      await RealWorkspace.run(async (real) => void (done += await play(real, steps))).catch((error) => {
        deadline = Math.min(deadline, Date.now() + SHRINK_SECONDS * 1000);
        throw error;
      });
    },
  );
  const { failed, errorInstance } = await fc.check(agrees, { seed, numRuns: RUNS, unbiased: true });
  if (failed) throw errorInstance;
  announce(`model: ${done} operations in ${RUNS} runs agreed`);
});

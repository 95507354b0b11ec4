import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import type { Call } from '../model/model.js';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';
import { Direct, layouts } from './direct.mjs';
import { collectingOperations, expectSoundStore, scratchDirectory, script, StoreModel } from './script.js';

const RUNS = count('STORE_RUNS', 1, 50);
const STEPS = count('STORE_STEPS', 200, 1000);

/** A store and its model, which take the same calls. */
async function pair() {
  const [direct, model] = [await new Direct(join(scratchDirectory(), 'store')).start(), new StoreModel()];
  const both = async (...call: Call) => {
    const [wanted, found] = [model.perform(call), await direct.perform(call)];
    if (wanted !== 'ok') expect(found, String(call)).toBe(wanted);
  };
  return { direct, model, both };
}

async function finish(direct: Direct, model: StoreModel): Promise<void> {
  expect(direct.describeAll()).toEqual(model.describeAll());
  await direct.reopen();
  expect(direct.describeAll()).toEqual(model.describeAll());
  await expectSoundStore(direct);
  await direct.stop();
}

/** Until the test ends, each cache holds a record or two. */
function shrinkCaches(): void {
  const all = Object.values(layouts).flatMap((layout) =>
    'prefix' in layout ? [layout] : Object.values(layout),
  );
  for (const layout of all) {
    const { cacheBytes } = layout;
    layout.cacheBytes = 0;
    onTestFinished(() => void (layout.cacheBytes = cacheBytes));
  }
}

test.for(['ordinary', 'tiny'])(
  'a store with %s caches agrees with the model',
  NO_TIME_LIMIT,
  async (caches) => {
    announce(`store: ${RUNS} runs of ${STEPS} steps with ${caches} caches`);
    if (caches === 'tiny') shrinkCaches();
    for (let run = 0, random = new Random(); run < RUNS; run++) {
      const { direct, model } = await pair();
      for (const { call, result } of script(model, random, STEPS, collectingOperations)) {
        const found = await direct.perform(call);
        if (result !== 'ok') expect(found, String(call)).toBe(result);
        if (call[0] === 'rollback') expect(direct.describe()).toEqual(model.live.describe());
        await setImmediate();
      }
      await finish(direct, model);
    }
  },
);

test(
  'a file with more versions than its history record holds, on many abandoned lines',
  NO_TIME_LIMIT,
  async () => {
    shrinkCaches();
    for (let run = 0, random = new Random(); run < RUNS; run++) {
      const { direct, model, both } = await pair();
      await both('create', './f', 0o644);
      for (let i = 0; i < 200; i++) await both('write', './f', i * 4, 2, 'x');
      for (let i = 0; i < 220; i++) {
        await both('write', './f', random.below(800), 3, `${i}`);
        await both('checkpoint', `v${i}`);
        if (random.oneIn(3))
          await both('rollback', `v${random.below(random.pick([1, i + 1, i + 1]))}`, false);
        if (random.oneIn(10)) await unlinkWhileOpen(both, `v${i}`);
        if (random.oneIn(15)) await both(random.pick(['flush', 'flush', 'abandon', 'reopen']));
        await both('read', './f', 0, 1000);
      }
      expect(direct.opened.state.inodes.epochsOf(direct.inoOf('./f')).length).toBeGreaterThan(3 * 64);
      await finish(direct, model);
    }
  },
);

/** This puts a version in limbo, which is older than the epochs that hold the others. */
async function unlinkWhileOpen(both: (...call: Call) => Promise<void>, checkpoint: string): Promise<void> {
  await both('open', 0, './f', false);
  await both('unlink', './f');
  await both('write', 0, 10, 10, 'orphan');
  await both('read', 0, 0, 1 << 20);
  await both('rollback', checkpoint, true);
  await both('read', 0, 0, 1 << 20);
  await both('close', 0);
}

test(
  'a file whose extents make a tree of height 2 keeps every version, open or removed',
  NO_TIME_LIMIT,
  async () => {
    const [random, { direct, model, both }, SIZE] = [new Random(), await pair(), 20_000];
    await both('create', './f', 0o644);
    for (let offset = 0; offset < SIZE; offset += 2) await both('write', './f', offset, 1, `${offset % 7}`);
    expect(direct.live.head.inode(direct.inoOf('./f')).root.height).toBe(2);
    for (let i = 0; i < 6; i++) {
      await both('checkpoint', `v${i}`);
      await both('write', './f', random.below(SIZE), 1 + random.below(SIZE / 2), `${i}`);
      if (random.oneIn(2)) await both('truncate', './f', random.below(SIZE));
      await unlinkWhileOpen(both, `v${random.below(i + 1)}`);
    }
    await finish(direct, model);
  },
);

import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';
import { Direct } from './direct.mjs';
import {
  collectingOperations,
  expectSoundStore,
  RESTARTS,
  scratchDirectory,
  script,
  StoreModel,
} from './script.js';

const RUNS = count('STORE_RUNS', 1, 50);
const STEPS = count('STORE_STEPS', 400, 1000);

const open = () => new Direct(join(scratchDirectory(), 'store')).start();

/** A reader of the live tree as it now is, or of a checkpoint, with what it must go on seeing. */
function startReading(direct: Direct, random: Random) {
  const { door, live } = direct;
  const [reader, checkpoints] = [door.openReader(), door.checkpoints.all()];
  const takesLive = checkpoints.length === 0 || random.oneIn(2);
  const epoch = reader.pin(takesLive ? door.branches.freeze(live.branch) : random.pick(checkpoints).epoch);
  return { reader, epoch, tree: direct.describe(epoch) };
}

type Reading = ReturnType<typeof startReading>;

async function expectUndisturbed(direct: Direct, { reader, epoch, tree }: Reading, other: Reading) {
  const changed = await reader.changedBetween(epoch, other.epoch);
  expect(direct.describe(epoch)).toEqual(tree);
  const [a, b] = [reader.view(epoch), reader.view(other.epoch)];
  const inos = Array.from({ length: direct.door.nextIno() }, (_, ino) => ino);
  expect(
    inos.filter((ino) => !changed.has(ino) && `${a.find(ino)?.ctime}` !== `${b.find(ino)?.ctime}`),
  ).toEqual([]);
}

async function deadVersions({ opened: { state }, collector }: Direct): Promise<string[]> {
  const dead: string[] = [];
  for (const records of [state.inodes, state.pages])
    for await (const ids of records.ids())
      for (const id of ids)
        for (const epoch of records.epochsOf(id))
          if (!collector.survivors.survivorSeeing(records, epoch, id)) dead.push(`${id} in ${epoch}`);
  return dead;
}

test('a pinned epoch stays whole under any work, and leaves nothing behind', NO_TIME_LIMIT, async () => {
  announce(`readers: ${RUNS} runs of ${STEPS} steps`);
  for (let run = 0, random = new Random(); run < RUNS; run++) {
    const [direct, model, readings] = [await open(), new StoreModel(), [] as Reading[]];
    const finishOne = async () => {
      const other = random.pick(readings);
      const [reading] = readings.splice(random.below(readings.length), 1);
      await expectUndisturbed(direct, reading, other);
      reading.reader.close();
    };
    for (const { call } of script(model, random, STEPS, collectingOperations)) {
      // The readers die with their server.
      if (RESTARTS.includes(call[0])) readings.length = 0;
      await direct.perform(call);
      if (random.oneIn(5)) readings.push(startReading(direct, random));
      if (readings.length > 4) await finishOne();
      await setImmediate();
    }
    while (readings.length > 0) await finishOne();
    await direct.collect('complete');
    expect(await deadVersions(direct)).toEqual([]);
    expect(direct.describeAll()).toEqual(model.describeAll());
    await expectSoundStore(direct);
    await direct.stop();
  }
});

test('the ancestors of a pinned epoch stay in the history tree, and go after its reader', async () => {
  const direct = await open();
  const { door } = direct;
  for (const name of ['a', 'b', 'c', 'd']) await direct.checkpoint(name);
  const [, b, c] = door.checkpoints.all().map(({ epoch }) => epoch);
  await door.withReader(async (reader) => {
    reader.pin(c);
    await direct.prune('b', 'c');
    await direct.collect('complete');
    expect(door.epochs.parentOf(c)).toBe(b);
  });
  await direct.collect('complete');
  expect([...door.epochs.lineage(direct.live.branch.head)]).not.toContain(b);
  await direct.stop();
});

test('an epoch that may have lost part of its tree cannot be pinned', async () => {
  const direct = await open();
  const { epoch } = await direct.checkpoint('gone');
  direct.create('./f', 0o644);
  await direct.delete('gone');
  await expect(direct.door.withReader((reader) => reader.view(epoch))).rejects.toMatchObject({
    code: 'CHECKPOINT_NOT_FOUND',
  });
  await direct.stop();
});

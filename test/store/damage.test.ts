/** Damages each file of a collected store in turn. */
import fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { repairStore } from '../../dist/store/index.js';
import { announce, count, NO_TIME_LIMIT, Random } from '../support/index.js';
import { Direct } from './direct.mjs';
import { scratchDirectory, script, StoreModel, storeOperations } from './script.js';

const [RUNS, STEPS] = [count('DAMAGE_RUNS', 1, 30), 40];
const { crowd, scatter } = storeOperations;
const OPERATIONS = { ...storeOperations, crowd: { ...crowd, weight: 0 }, scatter: { ...scatter, weight: 0 } };

const DAMAGES: Record<string, (data: Buffer, random: Random) => Buffer | undefined> = {
  deleted: () => undefined,
  'cut short': (data, random) => data.subarray(0, random.below(data.length)),
  'with a wrong bit': (data, random) => ((data[random.below(data.length)] ^= 1 << random.below(8)), data),
  'with a sector of zeros': (data, random) => {
    const at = random.below(data.length);
    return data.fill(0, at, Math.min(at + 512, data.length));
  },
};

/** It has packs, a manifest of several layers, a journal after that, and an index with both tables and a log. */
async function collectedStore(random: Random): Promise<[directory: string, described: [string, unknown][]]> {
  const [direct, model] = [await new Direct(join(scratchDirectory(), 'store')).start(), new StoreModel()];
  const work = async (steps: number) => {
    for (const { call } of script(model, random, steps, OPERATIONS)) await direct.perform(call);
  };
  for (const steps of [3 * STEPS, STEPS, 5]) {
    await work(steps);
    await direct.collect('complete');
  }
  await work(STEPS);
  model.reopen();
  await direct.reopen();
  for (let n = 0; n < 5; n++) await work(4).then(direct.flush);
  await direct.stop();
  fs.rmSync(join(direct.directory, 'reserve'), { force: true });
  return [direct.directory, model.describeAll()];
}

function expectNamed(error: { code: string; message: string }): void {
  expect(['STORE_DAMAGED', 'STORE_TOO_NEW'], error.message).toContain(error.code);
  expect(error.message).toMatch(/damaged|missing|format/);
}

/** Says whether all of it is there. What is not there gives an error, and never other bytes. */
async function isWhole(directory: string, expected: [string, unknown][]): Promise<boolean> {
  const direct = await new Direct(directory).start().catch(expectNamed);
  if (!direct) return false;
  try {
    const epochs = [direct.live.branch.head, ...direct.door.checkpoints.all().map(({ epoch }) => epoch)];
    expect(epochs).toHaveLength(expected.length);
    const read = (epoch: number, at: number) => {
      try {
        return (
          isDeepStrictEqual(direct.describe(epoch), expected[at][1]) || expect.unreachable('wrong bytes')
        );
      } catch (error) {
        return expectNamed(error);
      }
    };
    const before = epochs.map(read);
    await direct.collect('complete').catch(expectNamed);
    expect(epochs.map(read), 'after a collection').toEqual(before);
    return before.every(Boolean);
  } finally {
    await direct.stop();
  }
}

test(
  'damage gives the right bytes or a named error, and the index and the manifest can each be lost',
  NO_TIME_LIMIT,
  async () => {
    announce(`damaged files: ${RUNS} stores`);
    const [random, tally] = [new Random(), { whole: 0, named: 0 }];
    for (let run = 0; run < RUNS; run++) {
      const [original, expected] = await collectedStore(random.fork());
      const copy = `${original}.copy`;
      const files = (fs.readdirSync(original, { recursive: true }) as string[]).filter((name) =>
        fs.statSync(join(original, name)).isFile(),
      );
      for (const pattern of [/\.ldb$/, /\.log$/, /^packs/, /^manifests.*pack$/])
        expect(files).toContainEqual(expect.stringMatching(pattern));
      for (const name of files.sort()) {
        const kinds = Object.keys(DAMAGES);
        for (const kind of RUNS > 1 ? kinds : [random.pick(kinds)]) {
          fs.rmSync(copy, { recursive: true, force: true });
          fs.cpSync(original, copy, { recursive: true });
          const data = fs.readFileSync(join(copy, name));
          const left = data.length > 0 ? DAMAGES[kind](data, random) : undefined;
          if (left) fs.writeFileSync(join(copy, name), left);
          else fs.rmSync(join(copy, name));
          if (name === 'format.json')
            await new Direct(copy).start().then(
              (direct) => direct.stop(),
              () => repairStore(copy).catch(expectNamed),
            );
          const whole = await isWhole(copy, expected).catch((error) =>
            Promise.reject(Object.assign(error, { message: `${name} ${kind}: ${error.message}` })),
          );
          if (/^(index|manifests)/.test(name)) expect(whole, `${name} ${kind}`).toBe(true);
          if (name.startsWith('manifests')) {
            fs.rmSync(join(copy, 'index'), { recursive: true });
            expect(await isWhole(copy, expected), `${name} ${kind}, and later the index`).toBe(true);
          }
          tally[whole ? 'whole' : 'named']++;
        }
      }
      for (const path of [original, copy]) fs.rmSync(path, { recursive: true });
    }
    announce(`damaged files: ${JSON.stringify(tally)}`);
  },
);

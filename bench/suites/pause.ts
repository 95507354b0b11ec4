import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bench, Suite } from '../bench.js';
import { EPOCHFS_PROGRAM, kernel, type EpochfsPlace } from '../contenders/epochfs.js';
import { sh, timeCall } from '../shell.js';
import { count } from '../sizes.js';
import { generatedTree } from '../trees.js';

/** The longest that a one-byte write in `dir` waits while `work` runs. Every write reaches the server. */
export async function worstPause(dir: string, work: () => Promise<unknown>): Promise<number> {
  const probe = await open(join(dir, 'probe'), 'w');
  let working = true;
  let worst = 0;
  const probing = async (): Promise<void> => {
    while (working) {
      worst = Math.max(worst, await timeCall(() => probe.write('x', 0)));
      await sleep(1);
    }
  };
  await Promise.all([work().finally(() => (working = false)), probing()]).finally(() => probe.close());
  return worst;
}

async function recordPauses({ results, size }: Bench, place: EpochfsPlace, files: number): Promise<void> {
  const during = async (what: string, work: () => Promise<unknown>): Promise<void> =>
    results.record(`worst pause during ${what}`, place.contender, await worstPause(place.dir, work));
  // A process of its own, since reading a long answer here would hold up the probe.
  const diff = (): Promise<string> =>
    sh('"$1" diff -w "$2" before after >/dev/null', EPOCHFS_PROGRAM, place.dir);
  const gc = (): Promise<unknown> => place.workspace.gc();
  const mebibytes = size.largeFileMiB / 4;

  await during('an idle second', () => sleep(1000));
  await place.checkpoint('before');
  await sh('cd "$1"; find . -type f -print0 | xargs -0 truncate -s +1', place.dir);
  await place.checkpoint('after');
  await during(`a diff of ${count(files)} files`, diff);

  await sh('head -c "$2"M /dev/urandom >"$1/large"', place.dir, mebibytes);
  await place.checkpoint('large');
  await during(`packing of ${count(mebibytes)} MiB`, gc);

  await sh('cd "$1"; rm -r large package-*', place.dir);
  await place.checkpoint('empty');
  for (const { name } of await place.workspace.list())
    if (name !== 'empty') await place.workspace.delete(name);
  await during('collection of all that', gc);
}

export const pause: Suite = {
  name: 'pause',
  summary: 'the worst pause that a caller sees during a large diff, packing and collection',
  slow: true,
  async run(bench) {
    const files = bench.size.manyFiles / 5;
    for (let round = 0; round < bench.rounds; round++) {
      for (const place of await bench.open([kernel], generatedTree(files)))
        await recordPauses(bench, place, files);
    }
  },
};

import { checkTree, digest, type Bench, type Suite } from '../bench.js';
import { kernel, type EpochfsPlace } from '../contenders/epochfs.js';
import type { Limits } from '../results.js';
import { idleCpuMs, peakMegabytes, TICK_MS } from '../server-process.js';
import { timeScript } from '../shell.js';
import { count } from '../sizes.js';
import { generatedTree } from '../trees.js';

/** Call it once the whole tree has been read through the mount. The peak then covers import, full caches and packing. */
export async function judgeMemory(
  bench: Bench,
  place: EpochfsPlace,
  files: number,
  limits: Limits,
): Promise<void> {
  const work = `server's peak memory, ${count(files)} files`;
  await place.workspace.gc();
  const megabytes = await peakMegabytes(place);
  bench.results.record(work, place.contender, megabytes, 'MB');
  bench.results.atMost(work, megabytes, { ...limits, unit: 'MB' });
}

async function judgeIdleness({ results, size }: Bench, place: EpochfsPlace): Promise<void> {
  const work = `idle server's CPU time in ${size.seconds} s`;
  const used = await idleCpuMs(place, size);
  results.record(work, place.contender, used);
  // The counter is rounded, so any use at all can move it by one tick.
  results.atMost(work, used, { must: TICK_MS, unit: 'ms' });
}

export const mount: Suite = {
  name: 'mount',
  summary: "the first mount of a large tree beside cp -a; the server's memory and idle CPU",
  slow: true,
  async run(bench) {
    const { results, size } = bench;
    const work = `first mount of ${count(size.manyFiles)} files`;
    const source = await bench.directory();
    await generatedTree(size.manyFiles)(source);

    let last: EpochfsPlace | undefined;
    for (let round = 0; round < bench.rounds; round++) {
      // The copy that is the baseline also makes the tree to mount.
      [last] = await bench.open([kernel], async (dir) => {
        await bench.settle();
        results.record(work, 'cp -a', await timeScript(dir, 'cp -a "$1/." .', source));
        await bench.settle();
      });
      if (last) results.record(work, last.contender, last.mountMs);
    }
    results.atMost(`${work}: time over cp -a`, results.ratio(work, 'kernel', 'cp -a'), { must: 1, aim: 0.5 });
    if (!last) return;

    await checkTree(last, await digest(source));
    await judgeMemory(bench, last, size.manyFiles, { must: 300, aim: 150 });
    await judgeIdleness(bench, last);
  },
};

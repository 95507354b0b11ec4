import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { checkTree, digest, type Suite } from '../bench.js';
import type { Place } from '../contenders/contender.js';
import { EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { ext4 } from '../contenders/plain.js';
import { sh, timeScript } from '../shell.js';
import { count } from '../sizes.js';
import { generatedPath, generatedTree } from '../trees.js';

/** A fork is ready when a file deep in it has been read. */
async function timeFork(place: EpochfsPlace, dir: string, expected?: string): Promise<number> {
  const start = performance.now();
  const fork = await place.workspace.fork(dir);
  try {
    await readFile(generatedPath(dir, 0));
    const elapsed = performance.now() - start;
    if (expected) await checkTree({ ...place, dir, close: () => fork.close() }, expected);
    return elapsed;
  } finally {
    await fork.unmount().finally(() => fork.close());
  }
}

function timeCopy(place: Place, dir: string): Promise<number> {
  return timeScript(place.dir, 'cp -a . "$1"', dir).finally(() => sh('rm -rf "$1"', dir));
}

export const fork: Suite = {
  name: 'fork',
  summary: 'a second copy of a large tree to work in: a fork against cp -a',
  async run(bench) {
    const { results, size } = bench;
    const work = `second copy, ${count(size.manyFiles)} files`;
    const places = await bench.open<Place>([ext4, kernel], generatedTree(size.manyFiles));
    const dir = join(await bench.directory(), 'copy');
    const expected = places[0] && (await digest(places[0].dir));
    await bench.inTurns(places, async (place, n) => {
      if (!(place instanceof EpochfsPlace))
        return results.record(work, place.contender, await timeCopy(place, dir));
      for (let k = 0; k < size.samples; k++)
        results.record(work, place.contender, await timeFork(place, dir, n + k === 0 ? expected : undefined));
    });
    results.atLeast(
      `fork, ${count(size.manyFiles)} files: faster than cp -a`,
      results.ratio(work, 'ext4', 'kernel'),
      { must: 50 },
    );
  },
};

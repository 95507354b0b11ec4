import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Suite } from '../bench.js';
import { EPOCHFS_PROGRAM, kernel } from '../contenders/epochfs.js';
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

export const pause: Suite = {
  name: 'pause',
  summary: 'the worst pause that a caller sees during a large diff',
  async run(bench) {
    const { results, size } = bench;
    const files = size.manyFiles / 5;
    const places = await bench.open([kernel], generatedTree(files));
    for (const place of places) {
      await place.checkpoint('before');
      await sh('cd "$1"; find . -type f -print0 | xargs -0 truncate -s +1', place.dir);
      await place.checkpoint('after');
    }
    await bench.inTurns(places, async ({ contender, dir }) => {
      results.record('worst pause with nothing running', contender, await worstPause(dir, () => sleep(1000)));
      const diff = (): Promise<string> =>
        sh('"$1" diff -w "$2" before after >/dev/null', EPOCHFS_PROGRAM, dir);
      results.record(
        `worst pause during a diff of ${count(files)} files`,
        contender,
        await worstPause(dir, diff),
      );
    });
  },
};

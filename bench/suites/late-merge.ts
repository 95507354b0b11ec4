import type { Workspace } from 'epochfs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Suite } from '../bench.js';
import { type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { timeCall } from '../shell.js';
import { count } from '../sizes.js';
import { generatedPath, generatedTree } from '../trees.js';

const row = (turns: number): string => `merge of one file after ${count(turns)} turns`;

async function takeTurns({ workspace, dir }: EpochfsPlace, turns: number, files: number): Promise<void> {
  for (let n = 0; n < turns; n++) {
    await workspace.beginTurn('agent');
    await writeFile(generatedPath(dir, n % files), `// turn ${n}\n`);
    await workspace.endTurn('agent');
  }
}

export const lateMerge: Suite = {
  name: 'merge',
  summary: 'the merge of one file from a fork, after many turns in its origin and after a tenth of them',
  async run(bench) {
    const { results, size } = bench;
    const origins = new Map<EpochfsPlace, { turns: number; forks: Workspace[] }>();
    try {
      for (const turns of [size.turns / 10, size.turns]) {
        for (const place of await bench.open([kernel], generatedTree(size.fewFiles))) {
          const forks: Workspace[] = [];
          origins.set(place, { turns, forks });
          while (forks.length < bench.rounds * size.samples)
            forks.push(await place.workspace.fork(await bench.directory()));
          await takeTurns(place, turns, size.fewFiles);
        }
      }
      const turn = async (place: EpochfsPlace, n: number): Promise<void> => {
        const { turns, forks } = origins.get(place)!;
        await writeFile(join(forks[n]!.path, `new-${n}`), 'from the fork\n');
        results.record(row(turns), 'kernel', await timeCall(() => forks[n]!.merge()));
      };
      await bench.inTurns([...origins.keys()], turn, size.samples);
    } finally {
      for (const fork of [...origins.values()].flatMap(({ forks }) => forks))
        await fork.unmount({ discard: true }).finally(() => fork.close());
    }
    const growth = results.median(row(size.turns), 'kernel') / results.median(row(size.turns / 10), 'kernel');
    results.atMost(`${row(size.turns)}: time over a tenth`, growth, { must: 1.5, aim: 1 });
  },
};

import type { Bench, Suite } from '../bench.js';
import { EPOCHFS_PROGRAM, type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { sh, timeCall } from '../shell.js';
import { count } from '../sizes.js';
import { generatedTree } from '../trees.js';
import { worstPause } from './pause.js';

const GROWING = ['merge', 'fsck', 'gc after prune'] as const;
const PAUSING = ['merge', 'undo'] as const;

const row = (operation: string, files: number): string => `${operation}, ${count(files)} changed files`;

/** A fork changes every file, and is merged, undone and thrown away, while a writer works in another. */
async function timeLargeChange(bench: Bench, place: EpochfsPlace, files: number): Promise<void> {
  const { results } = bench;
  const { workspace, dir } = place;
  const [changed, other] = [await bench.directory(), await bench.directory()];
  const forks = [await workspace.fork(changed), await workspace.fork(other)];
  const time = async (operation: string, work: () => Promise<unknown>): Promise<number> => {
    await bench.settle();
    const elapsed = await timeCall(work);
    results.record(row(operation, files), 'kernel', elapsed);
    return elapsed;
  };
  try {
    await sh('cd "$1"; find . -type f -print0 | xargs -0 truncate -s +1', changed);
    for (const [operation, target] of [
      ['merge', changed],
      ['undo', `--workspace=${dir}`],
    ] as const) {
      // A process of its own, since reading a long answer here would hold up the probe.
      const command = (): Promise<string> => sh('"$@" >/dev/null', EPOCHFS_PROGRAM, operation, target);
      let elapsed = NaN;
      const pause = await worstPause(other, async () => (elapsed = await time(operation, command)));
      results.record(
        row(`worst pause in another fork during ${operation}`, files),
        'kernel',
        (100 * pause) / elapsed,
        '%',
      );
    }
  } finally {
    for (const fork of forks) await fork.unmount({ discard: true }).finally(() => fork.close());
  }
  await time('fsck', () => workspace.fsck());
  await place.checkpoint('last');
  await workspace.prune({ keep: 1 });
  await time('gc after prune', () => workspace.gc());
}

export const scale: Suite = {
  name: 'scale',
  summary: 'merge, undo, fsck and gc of ten times as many files',
  slow: true,
  async run(bench) {
    const { results, size } = bench;
    const files = size.manyFiles / 5;
    for (let round = 0; round < bench.rounds; round++) {
      for (const some of [files / 10, files])
        for (const place of await bench.open([kernel], generatedTree(some)))
          await timeLargeChange(bench, place, some);
    }
    const median = (work: string): number => results.median(work, 'kernel');
    for (const operation of GROWING) {
      const growth = median(row(operation, files)) / median(row(operation, files / 10));
      results.atMost(`${row(operation, files)}: time over a tenth`, growth, { must: 12, aim: 10 });
    }
    for (const operation of PAUSING) {
      const work = row(`worst pause in another fork during ${operation}`, files);
      results.atMost(work, median(work), { must: 5, aim: 1, unit: '%' });
    }
  },
};

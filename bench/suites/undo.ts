import { appendFile } from 'node:fs/promises';
import type { Suite } from '../bench.js';
import { type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { timeCall } from '../shell.js';
import { count } from '../sizes.js';
import { generatedPath, generatedTree } from '../trees.js';
import { EDITED_FILES, WARM_UP_CYCLES, withEdits } from './cycle.js';

const OPERATIONS = ['diff --stat', 'undo', 'undo of a turn, by lines'] as const;

/** A turn changes the first line of ten files, and someone else then adds a last one. */
async function undoTurn({ workspace, dir }: EpochfsPlace): Promise<number> {
  const paths = Array.from({ length: EDITED_FILES }, (_, n) => generatedPath(dir, 3 + n * 2));
  await workspace.run(['sed', '-i', '1s/.*/edited/', ...paths], { session: 'agent' });
  for (const path of paths) await appendFile(path, '// mine\n');
  return timeCall(async () => {
    const { merged } = await workspace.undo();
    if (merged.length !== EDITED_FILES) throw new Error(`the undo merged ${merged.length} files`);
  });
}

async function cycle(
  place: EpochfsPlace,
  name: string,
): Promise<Record<(typeof OPERATIONS)[number], number>> {
  const { workspace } = place;
  const diff = async (): Promise<void> => {
    const { files } = await workspace.diffStat('latest');
    if (files.length !== EDITED_FILES) throw new Error(`the diff has ${files.length} files`);
  };
  await place.checkpoint(name);
  const times = await withEdits(place, name, async (read) => {
    await read();
    return { 'diff --stat': await timeCall(diff), undo: await timeCall(() => workspace.undo()) };
  });
  return { ...times, 'undo of a turn, by lines': await undoTurn(place) };
}

export const undo: Suite = {
  name: 'undo',
  summary: 'diff and undo of ten files, in a small workspace and a large one',
  async run(bench) {
    const { results, size } = bench;
    const [small, large] = [size.fewFiles, size.manyFiles];
    const row = (operation: string, files: number): string => `${operation}, ${count(files)} files`;
    const sizes = new Map<EpochfsPlace, number>();
    for (const files of [small, large])
      for (const place of await bench.open([kernel], generatedTree(files))) sizes.set(place, files);
    for (const place of sizes.keys())
      for (let n = 0; n < WARM_UP_CYCLES; n++) await cycle(place, `warm-up-${n}`);

    const turn = async (place: EpochfsPlace, n: number): Promise<void> => {
      const times = await cycle(place, `cycle-${n}`);
      for (const operation of OPERATIONS)
        results.record(row(operation, sizes.get(place)!), place.contender, times[operation]);
    };
    await bench.inTurns([...sizes.keys()], turn, size.samples);

    for (const operation of OPERATIONS) {
      const median = (files: number): number => results.median(row(operation, files), 'kernel');
      const title = `${row(operation, large)}: time over ${count(small)} files`;
      results.atMost(title, median(large) / median(small), { must: 1.5 });
    }
  },
};

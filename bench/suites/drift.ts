import type { Suite } from '../bench.js';
import { type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { timeCall } from '../shell.js';
import { count } from '../sizes.js';
import { generatedTree } from '../trees.js';
import { EDITED_FILES, WARM_UP_CYCLES, withEdits } from './cycle.js';

function timeVerify(place: EpochfsPlace, name: string, deep = false): Promise<number> {
  const verify = async (): Promise<void> => {
    const { verdict, drift } = await place.workspace.verify('base', { deep });
    if (drift?.changes.length !== EDITED_FILES)
      throw new Error(`verify found ${drift?.changes.length} changes, with the verdict ${verdict}`);
  };
  return withEdits(place, name, () => timeCall(verify).finally(() => place.workspace.rollback('base')));
}

export const drift: Suite = {
  name: 'drift',
  summary: 'verify of a handoff after ten files have changed, in a small workspace and a large one',
  async run(bench) {
    const { results, size } = bench;
    const labels = new Map<EpochfsPlace, string>();
    const [small, large] = [size.fewFiles, size.manyFiles].map((files) => `${count(files)} files`);
    for (const files of [size.fewFiles, size.manyFiles])
      for (const place of await bench.open([kernel], generatedTree(files)))
        labels.set(place, `${count(files)} files`);
    for (const [place, label] of labels) {
      // Packing makes the next verify read everything, which the row for --deep shows.
      await place.workspace.gc();
      await place.workspace.save({ label: 'base' });
      results.record(`verify --deep, ${label}`, place.contender, await timeVerify(place, 'deep', true));
      for (let n = 0; n < WARM_UP_CYCLES; n++) await timeVerify(place, `warm-up-${n}`);
    }
    const turn = async (place: EpochfsPlace, n: number): Promise<void> =>
      results.record(`verify, ${labels.get(place)}`, place.contender, await timeVerify(place, `cycle-${n}`));
    await bench.inTurns([...labels.keys()], turn, size.samples);

    const ratio = results.median(`verify, ${large}`, 'kernel') / results.median(`verify, ${small}`, 'kernel');
    results.atMost(`verify, ${large}: time over ${small}`, ratio, { must: 1.5 });
  },
};

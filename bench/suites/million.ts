import { checkTree, digest, type Suite } from '../bench.js';
import { kernel } from '../contenders/index.js';
import { count } from '../sizes.js';
import { generatedTree } from '../trees.js';
import { judgeGrowth, timeCycles } from './cycle.js';
import { judgeMemory } from './mount.js';

export const million: Suite = {
  name: 'million',
  summary: "checkpoint, rollback and the server's memory at a million files",
  onRequest: true,
  async run(bench) {
    const { fewFiles, mostFiles } = bench.size;
    let original = '';
    const hugePlaces = await bench.open([kernel], async (dir) => {
      await generatedTree(mostFiles)(dir);
      original = await digest(dir);
    });
    const huge = { label: `${count(mostFiles)} files`, places: hugePlaces };
    const small = { label: 'a small workspace', places: await bench.open([kernel], generatedTree(fewFiles)) };

    await timeCycles(bench, [small, huge]);
    judgeGrowth(bench, huge, small);
    for (const place of hugePlaces) {
      bench.results.record(`first mount of ${huge.label}`, place.contender, place.mountMs);
      await checkTree(place, original);
      await judgeMemory(bench, place, mostFiles, { must: 600, aim: 250 });
    }
  },
};

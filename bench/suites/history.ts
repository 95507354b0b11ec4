import { appendFile } from 'node:fs/promises';
import type { Bench, Suite } from '../bench.js';
import { kernel, type EpochfsPlace } from '../contenders/epochfs.js';
import { evict, sh } from '../shell.js';
import { count } from '../sizes.js';
import { generatedTree, realTreeArchive } from '../trees.js';
import { judgeGrowth, timeCycles, type Group } from './cycle.js';
import { GREP } from './file-work.js';

interface Aged extends Group {
  places: EpochfsPlace[];
}

/** A real tree, packed, after a fixed series of edits all over it, with a checkpoint after every `stride` of them. */
async function openAged(bench: Bench, archive: string, stride: number): Promise<Aged> {
  const { checkpoints: edits, fewFiles } = bench.size;
  const places = await bench.open([kernel], async (dir) => {
    await sh('tar -C "$1" -xf "$2"', dir, archive);
    await generatedTree(fewFiles)(dir);
  });
  for (const place of places) {
    const files = (await sh('find "$1" -type f | sort', place.dir)).split('\n');
    for (let n = 1; n <= edits; n++) {
      await appendFile(files[(n * 7919) % files.length]!, `// edit ${n}\n`);
      if (n % stride === 0) await place.checkpoint(`edit-${n}`);
    }
    await place.workspace.gc();
  }
  return { label: stride === edits ? 'history of 1' : `history of ${count(edits / stride)}`, places };
}

export const history: Suite = {
  name: 'history',
  summary: 'cold grep -r, checkpoint and rollback after many checkpoints, and after one',
  async run(bench) {
    const archive = await realTreeArchive(bench);
    const young = await openAged(bench, archive, bench.size.checkpoints);
    const old = await openAged(bench, archive, 1);
    const places = [...young.places, ...old.places];
    const work = ({ label }: Group): string => `cold grep -r from packs, ${label}`;

    await bench.inTurns(places, async (place) => {
      await place.remount();
      await evict(place.storage);
      await bench.time(work(old.places.includes(place) ? old : young), place, GREP);
    });
    await timeCycles(bench, [young, old]);
    await bench.checkSameTree(places);

    const { results } = bench;
    const growth = results.median(work(old), 'kernel') / results.median(work(young), 'kernel');
    results.atMost(`${work(old)}: time over ${young.label}`, growth, { must: 1.3, aim: 1 });
    judgeGrowth(bench, old, young);
  },
};

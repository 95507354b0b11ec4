import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Bench, Suite } from '../bench.js';
import type { VersionedPlace } from '../contenders/contender.js';
import { btrfs, fuseNative, kernel, shadowGit } from '../contenders/index.js';
import { amongIdleProcesses } from '../shell.js';
import { count } from '../sizes.js';
import { generatedTree, randomFile } from '../trees.js';
import { judgeGrowth, timeCycles, type Group } from './cycle.js';

/** About as many as a desktop has. */
const IDLE_PROCESSES = 500;

async function openSmall(bench: Bench): Promise<Group> {
  const { fewFiles } = bench.size;
  const places = await bench.open<VersionedPlace>(
    [kernel, fuseNative, btrfs, shadowGit],
    generatedTree(fewFiles),
  );
  return { label: `${count(fewFiles)} files`, places };
}

// fuse-native is left out: reading this tree through it, to check it, would take minutes.
async function openLarge(bench: Bench): Promise<Group> {
  const { manyFiles, largeFileMiB } = bench.size;
  const largeFile = await randomFile(bench, largeFileMiB);
  const places = await bench.open<VersionedPlace>([kernel, btrfs, shadowGit], async (dir) => {
    await copyFile(largeFile, join(dir, 'large'));
    await generatedTree(manyFiles)(dir);
  });
  return { label: `${count(manyFiles)} files + ${count(largeFileMiB)} MiB`, places };
}

export const latency: Suite = {
  name: 'latency',
  summary: 'checkpoint, and rollback of ten files, in a small workspace and a large one',
  async run(bench) {
    const [small, large] = [await openSmall(bench), await openLarge(bench)];
    await amongIdleProcesses(IDLE_PROCESSES, () => timeCycles(bench, [small, large]));
    for (const { places } of [small, large]) await bench.checkSameTree(places);

    const { results } = bench;
    const lead = (operation: string): number =>
      results.ratio(`${operation}, ${small.label}`, 'btrfs', 'kernel');
    results.atLeast('checkpoint: faster than a btrfs snapshot', lead('checkpoint'), { must: 5, aim: 10 });
    results.atLeast('rollback: faster than a btrfs swap', lead('rollback'), { must: 3, aim: 10 });
    judgeGrowth(bench, large, small);
  },
};

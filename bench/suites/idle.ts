import { setTimeout as sleep } from 'node:timers/promises';
import type { Suite } from '../bench.js';
import { kernel } from '../contenders/epochfs.js';
import { proportionalMegabytes } from '../server-process.js';
import { generatedTree } from '../trees.js';

const WORKSPACES = 20;
const REST_MS = 20_000;

export const idle: Suite = {
  name: 'idle',
  summary: `the memory of each of ${WORKSPACES} idle workspaces`,
  async run(bench) {
    const work = `memory (PSS) of each of ${WORKSPACES} idle workspaces`;
    const places = await bench.open(
      Array.from({ length: WORKSPACES }, () => kernel),
      generatedTree(bench.size.fewFiles),
    );
    const pids: number[][] = [];
    for (const place of places) {
      await place.checkpoint('first');
      const { serverPid, keeperPid } = await place.workspace.status();
      pids.push([serverPid!, keeperPid!]);
    }
    await sleep(REST_MS);
    for (const pair of pids) bench.results.record(work, 'kernel', await proportionalMegabytes(pair), 'MB');
    bench.results.atMost(work, bench.results.median(work, 'kernel'), { must: 30, aim: 15, unit: 'MB' });
  },
};

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Suite } from '../bench.js';
import type { VersionedPlace } from '../contenders/contender.js';
import { btrfs, kernel } from '../contenders/index.js';
import { quantile } from '../results.js';

const WORK = 'checkpoint under a 50 MiB/s writer';
const TAIL = `${WORK}, 99th percentile`;
const GAP_MS = 50;

async function whileWriting(dir: string, work: () => Promise<void>): Promise<void> {
  const program = join(import.meta.dirname, '../steady-writer.js');
  const child = spawn(process.execPath, [program, dir], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  try {
    await Promise.race([once(child.stdout, 'data'), exited]);
    await work();
  } finally {
    child.stdin.end();
    await exited;
  }
  if (child.exitCode !== 0) throw new Error(`the writer failed in ${dir}`);
}

export const writer: Suite = {
  name: 'writer',
  summary: 'checkpoints while another process keeps writing',
  async run(bench) {
    const { results, size } = bench;
    const places = await bench.open<VersionedPlace>([kernel, btrfs]);
    await bench.inTurns(places, (place, round) =>
      whileWriting(place.dir, async () => {
        for (let n = 0; n < size.seconds * 10; n++) {
          await sleep(GAP_MS);
          results.record(WORK, place.contender, await place.checkpoint(`busy-${round}-${n}`));
        }
      }),
    );
    for (const { contender } of places)
      results.record(TAIL, contender, quantile(results.samples(WORK, contender), 0.99));
    const title = 'checkpoint under a writer, p99: faster than btrfs';
    results.atLeast(title, results.ratio(TAIL, 'btrfs', 'kernel'), { must: 1, aim: 5 });
  },
};

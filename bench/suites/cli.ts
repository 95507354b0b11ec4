import { writeFile } from 'node:fs/promises';
import type { Suite } from '../bench.js';
import type { Place } from '../contenders/contender.js';
import { EPOCHFS_PROGRAM, kernel } from '../contenders/epochfs.js';
import { timeScript } from '../shell.js';
import { generatedPath, generatedTree } from '../trees.js';

const WORK = 'epochfs checkpoint, the whole process';

// Loading extra certificates adds tens of milliseconds to both sides, which would flatter the ratio.
const NODE = 'unset NODE_EXTRA_CA_CERTS; node';

export const cli: Suite = {
  name: 'cli',
  summary: '`epochfs checkpoint` as a process, beside `node -e 0`',
  async run(bench) {
    const { results, size } = bench;
    const turn = async (place: Place, n: number): Promise<void> => {
      await writeFile(generatedPath(place.dir, 0), `// edit ${n}\n`);
      results.record(WORK, 'node -e 0', await timeScript(place.dir, `${NODE} -e 0`));
      await bench.time(WORK, place, `${NODE} "$1" checkpoint`, EPOCHFS_PROGRAM);
    };
    await bench.inTurns(await bench.open([kernel], generatedTree(size.fewFiles)), turn, size.samples);
    const ratio = results.ratio(WORK, 'kernel', 'node -e 0');
    results.atMost('epochfs checkpoint: time over node -e 0', ratio, { must: 2, aim: 1.3 });
  },
};

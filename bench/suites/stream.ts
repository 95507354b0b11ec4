import type { Suite } from '../bench.js';
import { FILESYSTEMS } from '../contenders/index.js';
import { evict, sh } from '../shell.js';
import { count } from '../sizes.js';
import { randomFile } from '../trees.js';
import { judgeAgainstExt4 } from './file-work.js';

export const stream: Suite = {
  name: 'stream',
  summary: 'one large file, written with fsync and read cold',
  async run(bench) {
    const source = await randomFile(bench, bench.size.largeFileMiB);
    bench.results.notes.add(
      `The sequential rows move ${count(bench.size.largeFileMiB)} MiB of random bytes.`,
    );
    await bench.inTurns(await bench.open(FILESYSTEMS), async (place) => {
      await bench.time(
        'sequential write with fsync',
        place,
        'dd if="$1" of=large bs=1M conv=fsync status=none',
        source,
      );
      await evict(place.dir, place.storage);
      await bench.time('cold sequential read', place, 'dd if=large of=/dev/null bs=1M status=none');
      await sh('cmp "$1" "$2/large"; rm "$2/large"', source, place.dir);
    });
    judgeAgainstExt4(bench.results, ['sequential write with fsync', 'cold sequential read']);
  },
};

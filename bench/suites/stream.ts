import type { Suite } from '../bench.js';
import type { Place } from '../contenders/contender.js';
import { EpochfsPlace } from '../contenders/epochfs.js';
import { bindfs, ext4, fuseNative, kernel } from '../contenders/index.js';
import { evict, sh } from '../shell.js';
import { count } from '../sizes.js';
import { randomFile } from '../trees.js';
import { type FileWork, judgeAgainstExt4 } from './file-work.js';

export const stream: Suite = {
  name: 'stream',
  summary: 'one large file, written with fsync and read cold',
  async run(bench) {
    const source = await randomFile(bench, bench.size.largeFileMiB);
    bench.results.notes.add(
      `The sequential rows move ${count(bench.size.largeFileMiB)} MiB of random bytes.`,
    );
    const readCold = async (work: FileWork, place: Place): Promise<void> => {
      await evict(place.dir, place.storage);
      await bench.time(work, place, 'dd if=large of=/dev/null bs=1M status=none');
    };
    await bench.inTurns(await bench.open([ext4, kernel, fuseNative, bindfs]), async (place) => {
      await bench.time(
        'sequential write with fsync',
        place,
        'dd if="$1" of=large bs=1M conv=fsync status=none',
        source,
      );
      await readCold('cold sequential read', place);
      if (place.contender === 'kernel' && place instanceof EpochfsPlace) await place.workspace.gc();
      if (place.contender === 'kernel' || place.contender === 'ext4')
        await readCold('cold sequential read from packs', place);
      await sh('cmp "$1" "$2/large"; rm "$2/large"', source, place.dir);
    });
    judgeAgainstExt4(bench.results, [
      'sequential write with fsync',
      'cold sequential read',
      'cold sequential read from packs',
    ]);
  },
};

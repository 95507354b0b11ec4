import type { Suite } from '../bench.js';
import type { Place } from '../contenders/contender.js';
import { EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { ext4 } from '../contenders/plain.js';
import { sh } from '../shell.js';
import { realTreeArchive } from '../trees.js';

const WRITERS = 4;
const UNTAR_EACH =
  'for dir in "${@:2}"; do tar -C "$dir" -xf "$1" & pids+=($!); done; for pid in "${pids[@]}"; do wait $pid; done';

export const callers: Suite = {
  name: 'callers',
  summary: `untar in one fork, and in ${WRITERS} at once`,
  slow: true,
  async run(bench) {
    const archive = await realTreeArchive(bench);
    await bench.inTurns(await bench.open<Place>([ext4, kernel]), async (place) => {
      for (const length of [1, WRITERS]) {
        const dirs = await Promise.all(Array.from({ length }, () => bench.directory()));
        const forks = [];
        try {
          if (place instanceof EpochfsPlace)
            for (const dir of dirs) forks.push(await place.workspace.fork(dir));
          await bench.time(
            `untar in ${length === 1 ? 'one fork' : `${length} forks at once`}`,
            place,
            UNTAR_EACH,
            archive,
            ...dirs,
          );
        } finally {
          for (const fork of forks) await fork.unmount({ discard: true }).finally(() => fork.close());
        }
        await sh('rm -rf "$@"', ...dirs);
      }
    });
  },
};

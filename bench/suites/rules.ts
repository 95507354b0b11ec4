import type { Suite } from '../bench.js';
import { EPOCHFS_PROGRAM, type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { elapsedMs, sh } from '../shell.js';
import { realTreeArchive } from '../trees.js';

const WORK = 'untar in a session';
/** Of the kinds that people write. None matches a file of the tree, so each is tried for every path. */
const RULES = Array.from({ length: 25 }, (_, n) => [
  `secret-${n}.env`,
  `*.key${n}`,
  `/private-${n}/`,
  `**/migrations-${n}/*.sql`,
]).flat();

const TIMED = 'start=$EPOCHREALTIME; tar -xf "$1"; echo $start $EPOCHREALTIME';

export const rules: Suite = {
  name: 'rules',
  summary: `untar in a session, with ${RULES.length} rules and with none`,
  async run(bench) {
    const { results } = bench;
    const archive = await realTreeArchive(bench);
    const places = await bench.open([kernel, kernel]);
    const nameOf = (place: EpochfsPlace): string =>
      place === places[0] ? 'no rules' : `${RULES.length} rules`;
    await places[1]?.workspace.protect(RULES);
    const turn = async (place: EpochfsPlace): Promise<void> => {
      const times = await sh(
        '"$1" run -w "$2" -- bash -c "$3" bench "$4"',
        EPOCHFS_PROGRAM,
        place.dir,
        TIMED,
        archive,
      );
      results.record(WORK, nameOf(place), elapsedMs(times));
      await sh('cd "$1"; rm -rf ./*', place.dir);
    };
    await bench.inTurns(places, turn, 3);
    const ratio = results.ratio(WORK, `${RULES.length} rules`, 'no rules');
    results.atMost(`untar with ${RULES.length} rules: time over none`, ratio, { must: 1.05 });
  },
};

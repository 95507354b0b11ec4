import { writeFile } from 'node:fs/promises';
import type { Suite } from '../bench.js';
import type { VersionedPlace } from '../contenders/contender.js';
import { EPOCHFS_PROGRAM } from '../contenders/epochfs.js';
import { btrfs, kernel } from '../contenders/index.js';
import { elapsedMs, sh, timeScript } from '../shell.js';
import { generatedPath, generatedTree } from '../trees.js';

const WORK = 'a whole command';
// Loading extra certificates adds tens of milliseconds to both sides, which would flatter the ratio.
const NODE = 'unset NODE_EXTRA_CA_CERTS; node';
/** `$1` is the program, and `$2` a name that is new. */
const COMMANDS = {
  'node -e 0': `${NODE} -e 0`,
  'epochfs checkpoint': `${NODE} "$1" checkpoint`,
  'mkdir .epochfs/checkpoints/NAME': 'mkdir ".epochfs/checkpoints/$2"',
};
const SNAPSHOT = 'btrfs subvolume snapshot';

/** The hook that ends a turn which has changed a file. Python stands in for the harness, whose process a hook tags. */
async function timeHook(dir: string): Promise<number> {
  const event = (name: string): string =>
    JSON.stringify({ hook_event_name: name, session_id: 's', cwd: dir, prompt: 'edit' });
  const hook = `${NODE} "$1" hook claude-code`;
  const turn = `${hook} <<<"$2"; date >>edited; sync -f "$EPOCHFS_HOME"; start=$EPOCHREALTIME; ${hook} <<<"$3"; echo $start $EPOCHREALTIME`;
  const harness = `cd "$1"; shift; python3 -c 'import subprocess, sys; subprocess.check_call(sys.argv[1:])' bash -ec "$@" | tail -n 1`;
  return elapsedMs(
    await sh(harness, dir, turn, 'bench', EPOCHFS_PROGRAM, event('UserPromptSubmit'), event('Stop')),
  );
}

export const cli: Suite = {
  name: 'cli',
  summary: "a checkpoint as a whole command, beside `node -e 0` and btrfs's",
  async run(bench) {
    const { results, size } = bench;
    const turn = async (place: VersionedPlace, n: number): Promise<void> => {
      const record = async (command: string, time: () => Promise<number>): Promise<void> => {
        await writeFile(generatedPath(place.dir, 0), `// edit ${n}, before ${command}\n`);
        await bench.settle();
        results.record(WORK, command, await time());
      };
      if (place.contender === 'btrfs') return record(SNAPSHOT, () => place.checkpoint(`step-${n}`));
      for (const [command, script] of Object.entries(COMMANDS))
        await record(command, () => timeScript(place.dir, script, EPOCHFS_PROGRAM, `step-${n}`));
      await record('epochfs hook', () => timeHook(place.dir));
    };
    const places = await bench.open<VersionedPlace>([kernel, btrfs], generatedTree(size.fewFiles));
    await bench.inTurns(places, turn, size.samples);
    for (const command of ['epochfs checkpoint', 'epochfs hook'])
      results.atMost(`${command}: time over node -e 0`, results.ratio(WORK, command, 'node -e 0'), {
        must: 1.4,
        aim: 1.2,
      });
  },
};

import { digest, SameOutcome, type Bench, type Suite } from '../bench.js';
import { SLOW, type Place } from '../contenders/contender.js';
import { FILESYSTEMS, floor } from '../contenders/index.js';
import { sh, timeScript } from '../shell.js';
import { realTreeArchive } from '../trees.js';
import { GREP, judgeAgainstExt4, judgeAgainstPeers } from './file-work.js';

const WARM_SAMPLES = 5;

/** Runs a script once to fill the caches, then times it. */
async function timeWarm(bench: Bench, work: string, place: Place, script: string): Promise<void> {
  await timeScript(place.dir, script);
  const samples = SLOW.includes(place.contender) ? 1 : WARM_SAMPLES;
  for (let n = 0; n < samples; n++) await bench.time(work, place, script);
}

export const io: Suite = {
  name: 'io',
  summary: 'untar, git commit, git status, grep -r, find and rm -rf on a real tree',
  async run(bench) {
    const archive = await realTreeArchive(bench);
    const outcomes = new SameOutcome();
    await bench.inTurns(await bench.open([...FILESYSTEMS, floor]), async (place, n) => {
      if (place.contender === 'floor')
        return bench.time('untar', place, 'mkdir "$2"; tar -C "$2" -xf "$1"', archive, n);
      await bench.time('untar', place, 'tar -xf "$1"', archive);
      await bench.time('git add and commit', place, 'git init -q; git add -A; git commit -qm tree');
      await timeWarm(bench, 'warm git status', place, 'git status --porcelain');
      await timeWarm(bench, 'warm grep -r', place, GREP);
      await timeWarm(bench, 'warm find', place, 'find . -name .git -prune -o -type f -size +1k -print');
      const commit = await sh('git -C "$1" rev-parse HEAD', place.dir);
      outcomes.check(place, `tree ${await digest(place.dir)} at commit ${commit}`);
      await sh('rm -rf "$1/.git"', place.dir);
      await bench.time('rm -rf', place, 'rm -rf ./*');
    });
    judgeAgainstExt4(bench.results, [
      'untar',
      'git add and commit',
      'warm git status',
      'warm grep -r',
      'warm find',
      'rm -rf',
    ]);
    const { results } = bench;
    judgeAgainstPeers(results, 'untar', { must: 0.8, aim: 0.6 });
    judgeAgainstPeers(results, 'git add and commit', { must: 0.8, aim: 0.65 });
    results.atMost('untar: time over the floor', results.ratio('untar', 'kernel', 'floor'), {
      must: 1.4,
      aim: 1.15,
    });
  },
};

import { appendFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bench, Suite } from '../bench.js';
import { type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { evict, sh, timeCall, timeScript } from '../shell.js';
import { count } from '../sizes.js';
import { generatedPath, generatedTree, randomFile, realTreeArchive } from '../trees.js';
import { NPM_CI, npmProject } from './build.js';
import { GREP } from './file-work.js';

const [DAY_FILES, REWRITES, BUDGET_MB, SAMPLE_MS] = [3000, 200, 2000, 100];

async function onAndOff(bench: Bench): Promise<void> {
  const [{ results }, archive, project] = [bench, await realTreeArchive(bench), await npmProject(bench)];
  const places = await bench.open([kernel, kernel]);
  await places[1]?.workspace.configure({ moments: 'off' });
  const scripts = {
    untar: 'tar -xf "$1"',
    'git add and commit': 'git init -q; git add -A; git commit -qm tree',
    'npm ci': `mkdir p; cd p; cp "$2"/package*.json .; ${NPM_CI} --offline`,
  };
  await bench.inTurns(places, async (place) => {
    for (const [work, script] of Object.entries(scripts)) {
      await bench.settle();
      const name = place === places[0] ? 'moments on' : 'moments off';
      results.record(work, name, await timeScript(place.dir, script, archive, project));
    }
    await sh('cd "$1"; rm -rf ./* .git', place.dir);
    // Else the collection of one place would run during the other's turn.
    await place.workspace.gc();
  });
  for (const work of Object.keys(scripts))
    results.atMost(`${work} with moments: time over none`, results.ratio(work, 'moments on', 'moments off'), {
      must: 1.05,
    });
}

/** Both get the same edits. In the first, asking for the present seals a moment after each. */
async function workingDay(bench: Bench): Promise<void> {
  const [{ results, size }, places] = [bench, await bench.open([kernel, kernel], generatedTree(DAY_FILES))];
  const [aged, fresh] = [`${count(size.moments)} moments`, 'no moments'];
  const nameOf = (place: EpochfsPlace): string => (place === places[0] ? aged : fresh);
  const fileOf = ({ dir }: EpochfsPlace, n: number): string => generatedPath(dir, (n * 7919) % DAY_FILES);
  for (const place of places) {
    for (let n = 0; n < size.moments; n++) {
      await appendFile(fileOf(place, n), `// edit ${n}\n`);
      if (place === places[0]) await place.workspace.readFile('@now', relative(place.dir, fileOf(place, n)));
    }
    await place.workspace.gc({ exhaustive: place !== places[0] });
  }
  await bench.inTurns(places, async (place, round) => {
    await place.remount();
    await evict(place.storage);
    results.record('cold grep -r', nameOf(place), await timeScript(place.dir, GREP));
    for (let n = 0; n < size.samples; n++) {
      await appendFile(fileOf(place, n), '// more\n');
      results.record('checkpoint', nameOf(place), await place.checkpoint(`c-${round}-${n}`));
      results.record('log', nameOf(place), await timeCall(() => place.workspace.log()));
      results.record(
        'log PATH',
        nameOf(place),
        await timeCall(() => place.workspace.fileLog('package-0/module-5/file-500.js', { moments: true })),
      );
    }
  });
  await bench.checkSameTree(places);
  for (const work of ['cold grep -r', 'log', 'checkpoint'])
    results.atMost(`${work} after ${aged}: time over a new workspace`, results.ratio(work, aged, fresh), {
      must: 1.5,
    });
}

/** Each version differs all through, so that deduplication saves nothing. No `gc` is called. */
async function rewrites(bench: Bench): Promise<void> {
  const mebibytes = Math.ceil(bench.size.largeFileMiB / 10.24);
  const source = await randomFile(bench, mebibytes);
  for (const { dir, workspace } of await bench.open([kernel])) {
    await workspace.configure({ moments: `${BUDGET_MB}M` });
    let [peak, isWriting] = [0, true];
    const sample = async (): Promise<void> => {
      for (; isWriting; await sleep(SAMPLE_MS)) peak = Math.max(peak, (await workspace.status()).storeBytes);
    };
    const script =
      'for n in $(seq "$3"); do openssl enc -aes-128-ctr -K "$(printf %032x "$n")" -iv "$(printf %032x 0)" -in "$1" | dd of="$2/data" bs=1M iflag=fullblock; done';
    await Promise.all([sample(), sh(script, source, dir, REWRITES).finally(() => (isWriting = false))]);
    const [title, limits] = [`${mebibytes} MiB rewritten ${REWRITES} times`, { must: BUDGET_MB, unit: 'MB' }];
    bench.results.atMost(
      `${title}: what the moments hold at the end`,
      (await workspace.du()).moments.bytes / 1e6,
      limits,
    );
    bench.results.record(`${title}: largest store`, 'kernel', peak / 1e6, 'MB');
  }
}

export const moments: Suite = {
  name: 'moments',
  summary: 'work with moments on and off, a day of moments, and their budget',
  async run(bench) {
    await onAndOff(bench);
    await workingDay(bench);
    await rewrites(bench);
  },
};

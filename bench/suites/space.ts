import { appendFile } from 'node:fs/promises';
import type { Bench, Suite } from '../bench.js';
import type { Fill } from '../contenders/contender.js';
import { type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { shadowGit } from '../contenders/shadow-git.js';
import { sh } from '../shell.js';
import { MiB } from '../sizes.js';
import { randomFile } from '../trees.js';

const MB = 1e6;
const TURNS = 200;
const EDITS_PER_TURN = 3;

async function packedSize({ workspace }: EpochfsPlace): Promise<number> {
  return (await workspace.gc()).afterBytes;
}

async function diskUsage(dir: string): Promise<number> {
  return Number(await sh('du -sB1 "$1" | cut -f1', dir));
}

async function inWorkspace(
  bench: Bench,
  work: (place: EpochfsPlace) => Promise<void>,
  fill?: Fill,
): Promise<void> {
  for (const place of await bench.open([kernel], fill)) await work(place);
}

/** A tenth of the large file: 100 MiB at full size. */
function mediumMiB({ size }: Bench): number {
  return Math.ceil(size.largeFileMiB / 10.24);
}

async function smallOverwrites(bench: Bench, place: EpochfsPlace): Promise<void> {
  const { largeFileMiB } = bench.size;
  await sh('head -c "$2"M /dev/urandom >"$1/large"', place.dir, largeFileMiB);
  await place.checkpoint('base');
  const before = await packedSize(place);
  for (let n = 0; n < 100; n++) {
    const block = Math.floor((n * largeFileMiB * 256) / 100);
    await sh('dd if=/dev/urandom of="$1/large" bs=4K count=1 seek="$2" conv=notrunc', place.dir, block);
    await place.checkpoint(`overwrite-${n}`);
  }
  const growth = ((await packedSize(place)) - before) / MB;
  bench.results.atMost(`100 checkpoints of 4 KiB in ${largeFileMiB} MiB: growth`, growth, {
    must: 10,
    unit: 'MB',
  });
}

async function deleteEverything(bench: Bench, place: EpochfsPlace): Promise<void> {
  await sh('find "$1" -mindepth 1 -delete', place.dir);
  for (const { name } of await place.workspace.list()) await place.workspace.delete(name);
  const size = (await place.workspace.gc({ exhaustive: true })).afterBytes / MB;
  bench.results.atMost('all files, checkpoints and moments deleted: store', size, { must: 16, unit: 'MB' });
}

async function sameData(bench: Bench, place: EpochfsPlace): Promise<void> {
  const source = await randomFile(bench, mediumMiB(bench));
  for (let n = 0; n < 10; n++) {
    await sh('dd if="$1" of="$2/data" bs=1M', source, place.dir);
    await place.checkpoint(`copy-${n}`);
  }
  const ratio = (await packedSize(place)) / (mediumMiB(bench) * MiB);
  bench.results.atMost(`${mediumMiB(bench)} MiB written ten times: store over one copy`, ratio, {
    must: 1.15,
  });
}

async function insertedLine(bench: Bench, place: EpochfsPlace): Promise<void> {
  const [text, size] = [`${await bench.directory()}/text`, mediumMiB(bench) / 2];
  await sh(
    'head -c "$2" /dev/urandom | base64 >"$1"; cp "$1" "$3/text"',
    text,
    Math.floor(size * MiB * 0.74),
    place.dir,
  );
  await place.checkpoint('before');
  const before = await packedSize(place);
  await sh('(echo "a new first line"; cat "$1") >"$2/text"', text, place.dir);
  await place.checkpoint('after');
  const growth = ((await packedSize(place)) - before) / MB;
  bench.results.atMost(`a line inserted atop ${size} MiB of text: growth`, growth, { must: 1, unit: 'MB' });
}

/** npm is a source tree with its node_modules. */
async function copyNpm(dir: string): Promise<void> {
  await sh('cp -r "$(dirname "$(dirname "$(realpath "$(command -v npm)")")")/." "$1"', dir);
}

async function sourceTree(bench: Bench, place: EpochfsPlace): Promise<void> {
  const [git] = await bench.open([shadowGit], copyNpm);
  if (git) await sh('git -C "$1" config --unset pack.compression', git.storage);
  const places = git ? [place, git] : [place];
  const files = (await sh('cd "$1"; find lib -name "*.js" | sort', place.dir)).split('\n');
  for (let turn = 0; turn < TURNS; turn++) {
    for (const one of places) {
      for (let n = turn * EDITS_PER_TURN; n < (turn + 1) * EDITS_PER_TURN; n++)
        await appendFile(`${one.dir}/${files[(n * 7919) % files.length]}`, `// edit ${n}\n`);
      await one.checkpoint(`turn-${turn}`);
    }
  }
  await bench.checkSameTree(places);
  const [plain, work] = [await bench.directory(), `npm and ${TURNS} turns: space`];
  await sh('cp -r "$1/." "$2"', place.dir, plain);
  const { results } = bench;
  results.record(work, 'ext4', (await diskUsage(plain)) / MB, 'MB');
  results.record(work, 'kernel', (await packedSize(place)) / MB, 'MB');
  if (git) {
    results.record(work, 'shadow-git', (await diskUsage(git.storage)) / MB, 'MB');
    await sh('git -C "$1" gc -q', git.storage);
    results.record(work, 'shadow-git after git gc', (await diskUsage(git.storage)) / MB, 'MB');
  }
  results.atMost(`${work} over the plain tree`, results.ratio(work, 'kernel', 'ext4'), { must: 0.5 });
}

export const space: Suite = {
  name: 'space',
  summary: 'the size of the store after overwrites, copies, edits and deletion',
  async run(bench) {
    await inWorkspace(bench, (place) => insertedLine(bench, place));
    await inWorkspace(bench, (place) => sourceTree(bench, place), copyNpm);
    await inWorkspace(bench, (place) => sameData(bench, place));
    await inWorkspace(bench, async (place) => {
      await smallOverwrites(bench, place);
      await deleteEverything(bench, place);
    });
  },
};

import { Workspace } from 'epochfs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Bench, Suite } from '../bench.js';
import { type EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { sh, timeCall } from '../shell.js';
import { count } from '../sizes.js';
import { generatedPath, generatedTree } from '../trees.js';
import { EDITED_FILES } from './cycle.js';

/** Each needs a whole `gc`, which takes seconds in the large tree. */
const SAMPLES = 9;

async function folderOf({ workspace, storage }: EpochfsPlace): Promise<string> {
  return join(storage, 'workspaces', (await workspace.status()).id);
}

/** A manifest is one part of a collection, so its time comes from the server's log. */
async function timeManifest(place: EpochfsPlace, n: number): Promise<number> {
  for (let file = 0; file < EDITED_FILES; file++)
    await writeFile(generatedPath(place.dir, file * 7), `// edit ${n} of file ${file}\n`);
  await place.checkpoint(`edit-${n}`);
  await place.workspace.gc();
  const lines = (await readFile(join(await folderOf(place), 'server.log'), 'utf8')).split('\n');
  return (JSON.parse(lines.findLast((line) => line.includes('wrote a manifest'))!) as { ms: number }).ms;
}

/** From the start of a server that finds no index, to its first answer. */
async function judgeRebuild({ results }: Bench, place: EpochfsPlace, files: number): Promise<void> {
  const [folder, { keeperPid }] = [await folderOf(place), await place.workspace.status()];
  await place.workspace.unmount();
  await place.workspace.close();
  await sh('timeout 60 tail --pid="$1" --sleep-interval=0.05 -f /dev/null', keeperPid!);
  await rm(join(folder, 'store/index'), { recursive: true });
  const ms = await timeCall(async () => (place.workspace = await Workspace.open(place.dir)).list());
  const work = `rebuilding the index of ${count(files)} files`;
  results.record(work, place.contender, ms);
  results.atMost(`${work}: time over their first mount`, ms / place.mountMs, { must: 1 });
}

export const manifests: Suite = {
  name: 'manifests',
  summary:
    'the manifest for a change to ten files, in a small workspace and a large one; rebuilding the index',
  slow: true,
  async run(bench) {
    const { results, size } = bench;
    const [small, large] = [size.fewFiles, size.manyFiles];
    const row = (files: number): string => `manifest for ten changed files, ${count(files)} files`;
    const sizes = new Map<EpochfsPlace, number>();
    for (const files of [small, large])
      for (const place of await bench.open([kernel], generatedTree(files))) sizes.set(place, files);
    for (const place of sizes.keys()) await place.workspace.gc();
    const turn = async (place: EpochfsPlace, n: number): Promise<void> =>
      results.record(row(sizes.get(place)!), place.contender, await timeManifest(place, n));
    await bench.inTurns([...sizes.keys()], turn, SAMPLES);
    const ratio = results.median(row(large), 'kernel') / results.median(row(small), 'kernel');
    results.atMost(`${row(large)}: time over ${count(small)} files`, ratio, { must: 1.5 });
    for (const [place, files] of sizes) if (files === large) await judgeRebuild(bench, place, files);
  },
};

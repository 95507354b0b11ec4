import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { digest, SameOutcome, type Bench, type Suite } from '../bench.js';
import { bindfs, ext4, kernel, PEERS } from '../contenders/index.js';
import { checkout, sh } from '../shell.js';
import { writeCProject } from '../trees.js';
import { judgeAgainstExt4, judgeAgainstPeers } from './file-work.js';

const COPY_PROJECT = 'cp -r "$1"/{package.json,package-lock.json,tsconfig.json,src} "$2"';
export const NPM_CI = 'npm ci --ignore-scripts --include=dev --no-audit --no-fund --loglevel=error';

interface Lockfile {
  packages: Record<string, { name?: string; version: string; resolved?: string }>;
}

/**
 * Most lockfiles give each tarball's address; ours does not. Without them npm spends most of its time
 * parsing the registry's metadata, which would hide the filesystem's share.
 */
async function addTarballAddresses(lockfile: string): Promise<void> {
  const registry = (await sh('npm config get registry')).replace(/\/$/, '');
  const lock = JSON.parse(await readFile(lockfile, 'utf8')) as Lockfile;
  for (const [path, entry] of Object.entries(lock.packages).filter(([path]) => path !== '')) {
    const name = entry.name ?? path.split('node_modules/').at(-1)!;
    entry.resolved ??= `${registry}/${name}/-/${basename(name)}-${entry.version}.tgz`;
  }
  await writeFile(lockfile, JSON.stringify(lock));
}

/** A copy of this project. npm's cache is warmed for it, so that the timed runs need no network. */
export async function npmProject(bench: Bench): Promise<string> {
  const sources = await bench.directory();
  await sh(COPY_PROJECT, checkout, sources);
  await addTarballAddresses(join(sources, 'package-lock.json'));
  await sh(`cd "$1"; ${NPM_CI} --prefer-offline; rm -rf node_modules`, sources);
  return sources;
}

export const build: Suite = {
  name: 'build',
  summary: 'npm ci and tsc on this project; make -j2 on a generated C project',
  async run(bench) {
    const sources = await npmProject(bench);
    writeCProject(join(sources, 'c'), bench.size.cSources);

    const [installed, built] = [new SameOutcome(), new SameOutcome()];
    // fuse-native is the baseline of no goal, and would take minutes here.
    await bench.inTurns(await bench.open([ext4, kernel, ...PEERS]), async (place) => {
      await sh('cp -r "$1"/* "$2"', sources, place.dir);
      await bench.time('npm ci', place, `${NPM_CI} --offline`);
      // bindfs loses the set-id bits that one package has.
      await sh('find "$1" -type f -perm /6000 -exec chmod a-s {} +', place.dir);
      installed.check(place, await digest(place.dir));
      if ([ext4, kernel, bindfs].some(({ name }) => name === place.contender)) {
        await bench.time('tsc build', place, 'node_modules/.bin/tsc');
        await bench.time('make -j2', place, 'make -C c -j2');
        built.check(place, await digest(place.dir));
      }
      await sh('cd "$1"; rm -rf ./*', place.dir);
    });
    judgeAgainstExt4(bench.results, ['npm ci', 'tsc build', 'make -j2']);
    judgeAgainstPeers(bench.results, 'npm ci');
  },
};

import { SameOutcome, type Bench, type Suite } from '../bench.js';
import type { Place } from '../contenders/contender.js';
import { ext4, floor, kernel, PEERS } from '../contenders/index.js';
import { sh } from '../shell.js';
import { count, type Size } from '../sizes.js';
import { judgeAgainstPeers } from './file-work.js';

// The same offsets and bytes on every run, so that every contender ends with the same file.
const FIO = `fio --name=random --filename=random --size=64M --bs=4k --ioengine=psync --number_ios="$2" \\
  --randseed=1 --buffer_pattern=0xe90c4f --end_fsync=1 --output-format=json --rw`;

const APPEND_SAMPLES = 3;

interface FioReport {
  jobs: [Record<'read' | 'write', { iops: number }>];
}

async function randomIo({ results, size }: Bench, place: Place): Promise<void> {
  await sh('dd if=/dev/zero of="$1/random" bs=1M count=64 conv=fsync status=none', place.dir);
  for (const direction of ['write', 'read'] as const) {
    const report = JSON.parse(
      await sh(`cd "$1"; ${FIO}=rand${direction}`, place.dir, size.smallWrites),
    ) as FioReport;
    results.record(
      `4 KiB random ${direction} (fio)`,
      place.contender,
      1e6 / report.jobs[0][direction].iops,
      'µs',
    );
  }
}

function rowsFor({ smallWrites, manyFiles }: Size): Record<'appends' | 'create' | 'list' | 'remove', string> {
  const wide = `one directory of ${count(manyFiles)} entries`;
  const appends = `${count(smallWrites)} appends of 100 bytes`;
  return { appends, create: `${wide}: create`, list: `${wide}: ls -l`, remove: `${wide}: rm -rf` };
}

async function appends(bench: Bench, place: Place): Promise<void> {
  const script = 'dd if=/dev/zero of=log bs=100 count="$1" oflag=append conv=notrunc status=none';
  for (let n = 0; n < APPEND_SAMPLES; n++)
    await bench.time(rowsFor(bench.size).appends, place, script, bench.size.smallWrites);
}

async function wideDirectory(bench: Bench, place: Place): Promise<string> {
  const { create, list, remove } = rowsFor(bench.size);
  await bench.time(create, place, 'mkdir wide; cd wide; seq "$1" | xargs touch', bench.size.manyFiles);
  await bench.time(list, place, 'ls -ln wide');
  const names = await sh('ls "$1/wide" | sha1sum', place.dir);
  await bench.time(remove, place, 'rm -rf wide');
  return names;
}

export const patterns: Suite = {
  name: 'patterns',
  summary: '4 KiB random I/O, 100-byte appends and one very wide directory',
  slow: true,
  async run(bench) {
    const hasFio = (await sh('command -v fio || true')) !== '';
    if (!hasFio) bench.results.notes.add('fio is not installed, so random I/O was not measured.');
    const [files, names] = [new SameOutcome(), new SameOutcome()];
    // fuse-native would spend minutes in the wide directory.
    await bench.inTurns(await bench.open([ext4, kernel, ...PEERS, floor]), async (place) => {
      const keepsData = place.contender !== 'floor';
      if (hasFio && keepsData) await randomIo(bench, place);
      await appends(bench, place);
      if (keepsData) files.check(place, await sh('cd "$1"; sha1sum ./*', place.dir));
      await sh('rm "$1"/*', place.dir);
      names.check(place, await wideDirectory(bench, place));
    });
    for (const work of Object.values(rowsFor(bench.size))) judgeAgainstPeers(bench.results, work);
  },
};

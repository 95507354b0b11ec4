import { SameOutcome, type Bench, type Suite } from '../bench.js';
import type { Place } from '../contenders/contender.js';
import { ext4, kernel } from '../contenders/index.js';
import { sh } from '../shell.js';
import { count } from '../sizes.js';

// The same offsets and bytes on every run, so that every contender ends with the same file.
const FIO = `fio --name=random --filename=random --size=64M --bs=4k --ioengine=psync --number_ios="$2" \\
  --randseed=1 --buffer_pattern=0xe90c4f --end_fsync=1 --output-format=json --rw`;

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

async function appends(bench: Bench, place: Place): Promise<void> {
  const { smallWrites } = bench.size;
  const script = 'dd if=/dev/zero of=log bs=100 count="$1" oflag=append conv=notrunc status=none';
  await bench.time(`${count(smallWrites)} appends of 100 bytes`, place, script, smallWrites);
}

async function wideDirectory(bench: Bench, place: Place): Promise<string> {
  const { manyFiles } = bench.size;
  const work = `one directory of ${count(manyFiles)} entries`;
  await bench.time(`${work}: create`, place, 'mkdir wide; cd wide; seq "$1" | xargs touch', manyFiles);
  await bench.time(`${work}: ls -l`, place, 'ls -ln wide');
  const names = await sh('ls "$1/wide" | sha1sum', place.dir);
  await bench.time(`${work}: rm -rf`, place, 'rm -rf wide');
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
    // The two slow filesystems would spend minutes in the wide directory.
    await bench.inTurns(await bench.open([ext4, kernel]), async (place) => {
      if (hasFio) await randomIo(bench, place);
      await appends(bench, place);
      files.check(place, await sh('cd "$1"; sha1sum ./*; rm ./*', place.dir));
      names.check(place, await wideDirectory(bench, place));
    });
  },
};

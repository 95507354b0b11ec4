import { join } from 'node:path';
import { Workspace } from 'epochfs';
import { type Bench, digest, type Suite } from '../bench.js';
import type { Fill } from '../contenders/contender.js';
import { EPOCHFS_PROGRAM, EpochfsPlace, kernel } from '../contenders/epochfs.js';
import { BUCKET, condaProgram, LATENCY_MS, type Wire, withS3 } from '../s3-server.js';
import { peakMegabytes } from '../server-process.js';
import { evict, sh, timeScript } from '../shell.js';
import { count } from '../sizes.js';
import { generatedPath, generatedTree } from '../trees.js';

const [LARGE_FILES, EDIT_SAMPLES] = [16, 3];
const [FIRST, EDITS, RESTORE] = ['first push', 'push after ten edits', 'restic restore'];
const [FIRST_READ, READ_ALL] = ['clone until the first file is read', 'clone and read everything'];

/** Many small files, and large ones of random bytes that make up the rest of the size. */
function project({ size }: Bench): Fill {
  return async (dir) => {
    await generatedTree(size.manyFiles - LARGE_FILES)(dir);
    const script = `rest=$(($2 * 1048576 - $(find "$1" -type f -printf '%s\\n' | awk '{ sum += $1 } END { print sum }')))
      mkdir "$1/assets"; for n in $(seq "$3"); do head -c $((rest / $3)) /dev/urandom >"$1/assets/$n"; done`;
    await sh(script, dir, size.largeFileMiB, LARGE_FILES);
  };
}

class Race {
  readonly #url: string;

  constructor(
    private readonly bench: Bench,
    private readonly meter: () => Wire,
    round: number,
  ) {
    this.#url = `s3://${BUCKET}/epochfs-${round}`;
    process.env.RESTIC_REPOSITORY = `s3:${process.env.AWS_ENDPOINT_URL}/${BUCKET}/restic-${round}`;
  }

  async push({ dir, workspace, storage }: EpochfsPlace, plain: string, restic: string): Promise<void> {
    await workspace.addRemote('origin', this.#url);
    await sh('"$1" init', restic);
    await evict(storage, plain);
    for (let n = 0; n <= EDIT_SAMPLES; n++) {
      const work = n === 0 ? FIRST : EDITS;
      for (const top of n === 0 ? [] : [dir, plain]) await this.#editTen(top, n);
      await workspace.checkpoint({ name: `c${n}` });
      await this.#time(work, 'kernel', dir, '"$1" push', EPOCHFS_PROGRAM);
      await this.#time(work, 'restic', plain, '"$1" backup .', restic);
    }
  }

  async restore(expected: string, restic: string): Promise<void> {
    const [restored, cache] = [await this.bench.directory(), await this.bench.directory()];
    await this.#time(RESTORE, 'restic', restored, '"$1" restore latest -t . --cache-dir "$2"', restic, cache);
    await sh('rm -rf "$1"', restored);
    const first = generatedPath('clone', this.bench.size.manyFiles >> 1);
    await this.#clone(FIRST_READ, '"$1" clone "$2" clone --lazy; cat "$3"', first);
    await this.#clone(READ_ALL, '"$1" clone "$2" clone; tar -c clone | wc -c', first, expected);
  }

  #editTen(top: string, n: number): Promise<string> {
    const step = Math.floor((this.bench.size.manyFiles - LARGE_FILES) / 10);
    const files = Array.from({ length: 10 }, (_, k) => generatedPath(top, k * step + n));
    return sh('for file in "$@"; do echo "// edited" >>"$file"; done', ...files);
  }

  async #clone(work: string, script: string, first: string, expected?: string): Promise<void> {
    const parent = await this.bench.directory();
    await this.#time(work, 'kernel', parent, script, EPOCHFS_PROGRAM, this.#url, first);
    const place = new EpochfsPlace(
      'kernel',
      join(parent, 'clone'),
      await Workspace.open(join(parent, 'clone')),
      NaN,
    );
    try {
      this.bench.results.record('peak memory', 'kernel', await peakMegabytes(place), 'MB');
      if (expected && (await digest(place.dir)) !== expected)
        throw new Error('the clone differs from its origin');
    } finally {
      await place.close();
    }
  }

  async #time(work: string, who: string, dir: string, script: string, ...args: string[]): Promise<void> {
    const { results } = this.bench;
    await this.bench.settle();
    this.meter();
    results.record(work, who, await timeScript(dir, script, ...args));
    const { reads, writes, sentBytes, receivedBytes } = this.meter();
    results.record(`${work}: gets`, who, reads, 'requests');
    results.record(`${work}: puts and listings`, who, writes, 'requests');
    results.record(`${work}: sent`, who, sentBytes / 1e3, 'kB');
    results.record(`${work}: received`, who, receivedBytes / 1e6, 'MB');
  }
}

function judge({ results, size }: Bench): void {
  const overRestore = (work: string): number =>
    results.median(work, 'kernel') / results.median(RESTORE, 'restic');
  results.notes.add(
    `The remote suite has ${count(size.manyFiles)} files of ${size.largeFileMiB} MiB, and MinIO with ${LATENCY_MS} ms added to each request.`,
  );
  results.atMost(`${FIRST}: time over restic backup`, results.ratio(FIRST, 'kernel', 'restic'), {
    must: 1.5,
    aim: 0.7,
  });
  results.atMost(`${EDITS}: time over restic backup`, results.ratio(EDITS, 'kernel', 'restic'), {
    must: 0.2,
    aim: 0.05,
  });
  results.atMost(`${EDITS}: sent`, results.median(`${EDITS}: sent`, 'kernel'), { must: 300, unit: 'kB' });
  results.atMost(`${FIRST_READ}: time over ${RESTORE}`, overRestore(FIRST_READ), { must: 0.1, aim: 0.02 });
  results.atMost(`${READ_ALL}: time over ${RESTORE}`, overRestore(READ_ALL), { must: 2, aim: 1 });
  const peak = Math.max(...results.samples('peak memory', 'kernel'));
  results.atMost('push and clone: peak memory of a server', peak, { must: 400, unit: 'MB' });
}

export const remote: Suite = {
  name: 'remote',
  summary: 'push and clone beside restic, through MinIO with added latency',
  slow: true,
  async run(bench) {
    const restic = await condaProgram('restic', 'restic');
    Object.assign(process.env, { EPOCHFS_PASSWORD: 'benchmark', RESTIC_PASSWORD: 'benchmark' });
    await withS3(await bench.directory(), async (meter) => {
      for (let round = 0; round < bench.rounds; round++) {
        const [race, plain] = [new Race(bench, meter, round), await bench.directory()];
        process.env.RESTIC_CACHE_DIR = await bench.directory();
        await project(bench)(plain);
        for (const place of await bench.open(
          [kernel],
          async (dir) => void (await sh('cp -a "$1/." "$2"', plain, dir)),
        )) {
          // A new server, so that its peak memory is that of the push and not of the import or the packing.
          await place.workspace.gc();
          await place.remount();
          await race.push(place, plain, restic);
          bench.results.record('peak memory', 'kernel', await peakMegabytes(place), 'MB');
          await race.restore(await digest(plain), restic);
        }
      }
    });
    judge(bench);
  },
};

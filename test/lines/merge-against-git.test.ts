import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mergeLines } from '../../src/history/diff/lines/merge.js';
import { announce, count, NO_TIME_LIMIT, Random, type Sandbox, scratch } from '../support/index.js';
import { KINDS, saved, type Three } from './cases.js';

/** What `git merge-file` gives for each case: with markers, with `--theirs`, and its number of conflicts. */
async function mergedByGit(box: Sandbox, cases: Three<Buffer>[]) {
  cases.forEach((files, i) =>
    files.forEach((data, side) => writeFileSync(join(box.dir, `${i}.${side}`), data)),
  );
  const statuses = await box.sh(`
    merge() { git merge-file -p -L ours -L base -L theirs "$@" $i.1 $i.0 $i.2; }
    for ((i = 0; i < ${cases.length}; i++)); do
      merge >$i.markers && echo 0 || { echo $?; merge --theirs >$i.theirs; }
    done`);
  return statuses.match(/\d+/g)!.map((status, i) => ({
    conflicts: Number(status),
    markers: readFileSync(join(box.dir, `${i}.markers`), 'latin1'),
    theirs: readFileSync(join(box.dir, `${i}.${status === '0' ? 'markers' : 'theirs'}`), 'latin1'),
  }));
}

function mergedByUs(files: Three<Buffer>) {
  const text = (data?: Uint8Array) => data && Buffer.from(data).toString('latin1');
  const { data, conflicts } = mergeLines(...files, { onConflict: 'markers' });
  return {
    // Git's exit status counts no further.
    conflicts: Math.min(conflicts, 127),
    markers: text(data),
    theirs: text(mergeLines(...files, { onConflict: 'theirs' }).data),
  };
}

test.each([
  { kind: 'tiny alphabets', total: count('MERGES', 150, 30_000), batch: 500 },
  { kind: 'source code', total: count('MERGES', 100, 20_000), batch: 500 },
  { kind: 'rewrites', total: count('REWRITES', 4, 1000), batch: 50 },
  { kind: 'rewrites of long files', total: count('LONG_REWRITES', 1, 30), batch: 3 },
])(
  'merges, markers and conflicts are those of git merge-file: $kind',
  NO_TIME_LIMIT,
  async ({ kind, total, batch }) => {
    const [box, random] = [scratch(), new Random()];
    let clean = 0;
    announce(`${total} line merges of ${kind}`);
    for (let done = 0; done < total; done += batch) {
      const cases = Array.from({ length: Math.min(batch, total - done) }, () =>
        saved(random, KINDS[kind](random)),
      );
      const expected = await mergedByGit(box, cases);
      cases.forEach((files, i) => expect(mergedByUs(files), `case ${done + i}`).toEqual(expected[i]));
      clean += expected.filter(({ conflicts }) => conflicts === 0).length;
    }
    announce(`${clean} of them were clean`);
  },
);

test('a UTF-8 BOM changes nothing about a merge that git finds clean', async () => {
  const random = new Random();
  const cases = Array.from({ length: count('BOM_MERGES', 60, 5000) }, () =>
    saved(random, KINDS['tiny alphabets'](random)).map((data) =>
      Buffer.concat([Buffer.from('\ufeff'), data]),
    ),
  ) as Three<Buffer>[];
  const expected = await mergedByGit(scratch(), cases);
  const isClean = (_: unknown, i: number) => expected[i].conflicts === 0;
  expect(cases.filter(isClean).map(mergedByUs)).toEqual(expected.filter(isClean));
  expect(cases.some(isClean)).toBe(true);
});

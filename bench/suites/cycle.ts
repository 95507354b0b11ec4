import { readFile, writeFile } from 'node:fs/promises';
import type { Bench } from '../bench.js';
import type { VersionedPlace } from '../contenders/contender.js';
import { generatedPath } from '../trees.js';

export const EDITED_FILES = 10;
export const WARM_UP_CYCLES = 2;
const OPERATIONS = ['checkpoint', 'rollback'] as const;

type Times = Record<(typeof OPERATIONS)[number], number>;

/** Places that hold a generated tree, under the name that their rows get. */
export interface Group {
  label: string;
  places: VersionedPlace[];
}

async function readAll(paths: string[]): Promise<string> {
  return (await Promise.all(paths.map((path) => readFile(path, 'utf8')))).join('\0');
}

/** A stale size and stale bytes have different causes, so this tells them apart. */
function firstDifference(expected: string, found: string): string {
  const at = expected.split('\0').findIndex((text, n) => text !== found.split('\0')[n]);
  const [wanted, read] = [expected, found].map((all) => all.split('\0')[at] ?? '') as [string, string];
  return `file ${at}: it has ${read.length} bytes for ${wanted.length}, starting ${JSON.stringify(read.slice(0, 40))}`;
}

/** Edits ten files. `goBack` must take the edits back, while they are in the kernel's caches. */
export async function withEdits<T>(
  place: VersionedPlace,
  name: string,
  goBack: (read: () => Promise<unknown>) => Promise<T>,
): Promise<T> {
  const paths = Array.from({ length: EDITED_FILES }, (_, n) => generatedPath(place.dir, n * 7));
  const original = await readAll(paths);
  for (const path of paths) await writeFile(path, `// edited for ${name}\n`.repeat(50));
  const result = await goBack(() => readAll(paths));
  const now = await readAll(paths);
  if (now !== original)
    throw new Error(`${place.contender} did not restore ${firstDifference(original, now)}, in ${name}`);
  return result;
}

function cycle(place: VersionedPlace, name: string): Promise<Times> {
  return withEdits(place, name, async (read) => {
    const checkpoint = await place.checkpoint(name);
    await read();
    return { checkpoint, rollback: await place.rollback('base') };
  });
}

/** Times checkpoint and rollback in all the groups' places, in alternation. */
export async function timeCycles(bench: Bench, groups: Group[]): Promise<void> {
  const labels = new Map(
    groups.flatMap(({ label, places }) => places.map((place) => [place, label] as const)),
  );
  for (const place of labels.keys()) {
    await place.checkpoint('base');
    for (let n = 0; n < WARM_UP_CYCLES; n++) await cycle(place, `warm-up-${n}`);
  }
  const turn = async (place: VersionedPlace, n: number): Promise<void> => {
    const times = await cycle(place, `cycle-${n}`);
    for (const operation of OPERATIONS) {
      bench.results.record(`${operation}, ${labels.get(place)}`, place.contender, times[operation]);
    }
  };
  await bench.inTurns([...labels.keys()], turn, bench.size.samples);
}

/** The goal that neither operation costs more in the `large` group than in the `small` one. */
export function judgeGrowth({ results }: Bench, large: Group, small: Group): void {
  for (const operation of OPERATIONS) {
    const median = ({ label }: Group): number => results.median(`${operation}, ${label}`, 'kernel');
    const title = `${operation}, ${large.label}: time over ${small.label}`;
    results.atMost(title, median(large) / median(small), { must: 1.5, aim: 1.1 });
  }
}

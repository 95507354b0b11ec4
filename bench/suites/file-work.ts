import { PEERS } from '../contenders/peers.js';
import type { Limits, Results } from '../results.js';

/** Ordinary file work, with the most that the kernel driver may take as a multiple of ext4's time. */
const LIMITS = {
  untar: { must: 5, aim: 2 },
  'git add and commit': { must: 2.75, aim: 1.5 },
  'warm git status': { must: 1.5, aim: 1.05 },
  'warm grep -r': { must: 1.5, aim: 1.05 },
  'warm find': { must: 1.5, aim: 1.05 },
  'rm -rf': { must: 2, aim: 1 },
  'npm ci': { must: 1.8, aim: 1.3 },
  'tsc build': { must: 1.25, aim: 1.05 },
  'make -j2': { must: 1.25, aim: 1.05 },
  'sequential write with fsync': { must: 2.5, aim: 1.2 },
  'cold sequential read': { must: 2.5, aim: 1.5 },
  'cold sequential read from packs': { must: 2.5, aim: 1.5 },
} satisfies Record<string, Limits>;

export type FileWork = keyof typeof LIMITS;

/** Reads every file to its end, since nothing matches. */
export const GREP = 'grep -r --exclude-dir=.git "no file holds this line" . || [ $? = 1 ]';

export function judgeAgainstExt4(results: Results, works: FileWork[]): void {
  for (const work of works) {
    results.atMost(`${work}: time over ext4`, results.ratio(work, 'kernel', 'ext4'), LIMITS[work]);
  }
}

/** The best peer is the fastest of those that ran this row. */
export function judgeAgainstPeers(
  results: Results,
  work: string,
  limits: Limits = { must: 1, aim: 0.7 },
): void {
  const ratios = PEERS.map(({ name }) => results.ratio(work, 'kernel', name)).filter(Number.isFinite);
  results.atMost(`${work}: time over the best peer`, ratios.length > 0 ? Math.max(...ratios) : NaN, limits);
}

/** The geometric mean of the kernel driver's lead, over those rows that both ran. */
export function judgeAgainstBindfs(results: Results): void {
  const works = Object.keys(LIMITS).filter((work) => !work.endsWith('from packs'));
  const leads = works.map((work) => results.ratio(work, 'bindfs', 'kernel')).filter(Number.isFinite);
  if (leads.length === 0) return;
  const mean = leads.reduce((product, lead) => product * lead) ** (1 / leads.length);
  const title = `geometric mean of ${leads.length}/${works.length} I/O rows: faster than bindfs`;
  results.atLeast(title, mean, { must: 3, aim: 6 });
}

/** Settles a conflict by lines: for each place where both sides changed a file, a person says which lines stay. */
import type { Choice, Overlap } from '../../api/results/index.js';
import { toText } from '../../system/bytes.js';
import type { Outcome } from './draft.js';
import { type Run, takeBack } from './three-way.js';

/** For each path, a choice for each of its overlaps. */
export type Choices = Record<string, (Choice | null)[]>;

/** Notes the overlaps of an outcome in conflict, and settles it if each has a choice. */
export async function settleByLines(outcome: Outcome, runs: Run[], all: Choices): Promise<void> {
  const path = toText(outcome.path);
  const choosing = { choices: Object.hasOwn(all, path) ? all[path]! : [], overlaps: [] as Overlap[] };
  const { version, conflict } = await takeBack(runs, outcome.live, {
    markers: { ours: '', theirs: '' },
    countsMtime: false,
    choosing,
  });
  if (conflict !== 'marked') return;
  outcome.overlaps = choosing.overlaps;
  if (!choosing.overlaps.every((_, i) => choosing.choices[i])) return;
  // A file that was to go does so once none of its lines stay.
  const isGone = !runs[0]!.before && version?.inode.size === 0;
  Object.assign(outcome, { wanted: isGone ? undefined : version, conflict: undefined });
}

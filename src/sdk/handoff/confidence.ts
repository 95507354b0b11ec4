import type { Deduction, Drift, Observations } from '../../api/results/index.js';

export function hasDrifted({ changes, forbidden, head }: Drift): boolean {
  return changes.length > 0 || forbidden.length > 0 || (head?.moved ?? false);
}

/** With no repository, the work in progress is what had changed since the parent. */
function fileDeductions({ git, changed }: Observations, { changes, forbidden }: Drift): Deduction[] {
  const inProgress = new Set(
    git
      ? [git.staged, git.unstaged, git.conflicts].flatMap(({ items }) => items)
      : changed.items.map(({ path }) => path),
  );
  const untracked = new Set(git?.untracked.items.filter((path) => !inProgress.has(path)));
  const paths = changes.map(({ path, from = path }) => from);
  const [reworked, lost] = [inProgress, untracked].map(
    (set) => paths.filter((path) => set.has(path)).length,
  ) as [number, number];
  const hasOthers = paths.length > reworked + lost || (paths.length === 0 && forbidden.length > 0);
  return [
    {
      reason: `files that were being worked on have changed (${reworked})`,
      points: Math.min(10 * reworked, 30),
    },
    { reason: `untracked files have changed (${lost})`, points: Math.min(10 * lost, 20) },
    { reason: 'paths that were not being worked on have changed', points: hasOthers ? 10 : 0 },
  ];
}

export function deductionsFor(observed: Observations, drift: Drift): Deduction[] {
  const [{ head }, isTested] = [drift, observed.tests.length > 0];
  return [
    { reason: 'the recorded commit is gone', points: head?.gone ? 50 : 0 },
    { reason: 'HEAD has moved', points: head?.moved && !head.gone ? 20 : 0 },
    { reason: 'the branch has changed', points: head?.branchChanged ? 10 : 0 },
    ...fileDeductions(observed, drift),
    {
      reason: `the tests are stale${observed.purged ? ', since files were purged' : ''}`,
      points: isTested && (hasDrifted(drift) || observed.purged) ? 15 : 0,
    },
    { reason: 'no tests were recorded', points: isTested ? 0 : 10 },
  ].filter(({ points }) => points > 0);
}

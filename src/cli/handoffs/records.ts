/** A handoff as `save`, `show` and `diff` print it: what was observed, and apart from that what was claimed. */
import type {
  Claim,
  Claims,
  GitState,
  Handoff,
  HandoffDiff,
  Listing,
  Observations,
  TestRun,
} from '../../api/results/index.js';
import type { Fact } from '../../sdk/handoff/statements.js';
import { lastLines, resultInWords } from '../../sdk/handoff/words.js';
import type { Workspace } from '../../sdk/workspace.js';
import { codeOf } from '../../system/errors.js';
import { describeHead } from '../changes.js';
import { color, count, done, plain } from '../terminal.js';

const SHOWN = 20;
const TITLES: Record<keyof Claims, string> = {
  agent: 'Agent',
  goal: 'Goal',
  status: 'Status',
  completed: 'Completed',
  decisions: 'Decision',
  constraints: 'Constraint',
  blockers: 'Blocker',
  nextSteps: 'Next',
  doNot: 'Do not',
  source: 'Read from',
};
const FIELDS = Object.keys(TITLES) as (keyof Claims)[];

function row(title: string, text: string): string {
  return `  ${`${title}:`.padEnd(12)}${plain(text)}`;
}

function fact(title: string, text: string & Fact): string {
  return row(title, text);
}

export function section(heading: string, lines: string[]): string[] {
  return lines.length > 0 ? ['', color.bold(heading), ...lines] : [];
}

/** The only way to print a claim. `mark` is for a difference. */
export function claimSection(claims: [field: keyof Claims, Claim, mark?: '+ ' | '- '][]): string[] {
  const lines = claims.map(([field, claim, mark = '']) => row(TITLES[field], mark + claim));
  return section('Agent-reported, not verified', lines);
}

export function pathsInWords({ items, total }: Listing<string>): string {
  const shown = items.slice(0, SHOWN);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

export function outputLines(run: TestRun): string[] {
  return lastLines(run).map((line) => color.dim(`    | ${line.split('\t').map(plain).join('\t')}`));
}

function gitLines(git: GitState | null): string[] {
  if (!git) return [];
  const { staged, unstaged, untracked, conflicts } = git;
  const lists = { Staged: staged, Unstaged: unstaged, Untracked: untracked, Conflicts: conflicts };
  return [
    fact('HEAD', describeHead(git)),
    ...Object.entries(lists).flatMap(([title, paths]) =>
      paths.total > 0 ? fact(title, pathsInWords(paths)) : [],
    ),
  ];
}

function observedLines({ parent, changed, changedSince, git, tests, purged }: Observations): string[] {
  const paths = pathsInWords({ ...changed, items: changed.items.map(({ path }) => path) });
  return section('Observed', [
    ...(parent === null ? [] : [fact('Continues', parent)]),
    ...(changedSince === null ? [] : [fact('Changed', `${paths || 'nothing'} (since ${changedSince})`)]),
    ...gitLines(git),
    ...tests.flatMap((run) => [
      fact('Test', `${run.command}: ${resultInWords(run)}, ${(run.durationMs / 1000).toFixed(1)} s`),
      ...(run.exitCode === 0 ? [] : outputLines(run)),
      ...(run.rewrote ? [fact('Rewrote', `${pathsInWords(run.rewrote)} (only in the tests' fork)`)] : []),
    ]),
    ...(purged ? [fact('Purged', 'files have been purged from it since it was saved')] : []),
  ]);
}

export function handoffLines({ observed, reported }: Handoff): string[] {
  const claims = FIELDS.flatMap((field) =>
    [reported[field] ?? []].flat().map((claim): [keyof Claims, Claim] => [field, claim]),
  );
  return [...observedLines(observed), ...claimSection(claims)];
}

export function savedLines(handoff: Handoff): string[] {
  const failed = handoff.observed.tests.filter(({ exitCode }) => exitCode !== 0).length;
  const note = failed > 0 ? color.yellow(` (${count(failed, 'test')} did not pass)`) : '';
  return [done(`Handoff saved: ${plain(handoff.name)}${note}`), ...handoffLines(handoff)];
}

function differenceLines({ observed: { head, tests }, reported }: HandoffDiff): string[] {
  const result = (run: Pick<TestRun, 'exitCode'> | null): string => (run ? resultInWords(run) : 'not run');
  const claims = Object.entries(reported).flatMap(([field, change]) => {
    const [removed, added] = 'to' in change ? [change.from, change.to] : [change.removed, change.added];
    const marked = (some: Claim | Claim[] | null, mark: '+ ' | '- '): [keyof Claims, Claim, typeof mark][] =>
      [some ?? []].flat().map((claim) => [field as keyof Claims, claim, mark]);
    return [...marked(removed, '- '), ...marked(added, '+ ')];
  });
  return [
    ...section('Observed', [
      ...(head ? [fact('HEAD', `${describeHead(head.from)} → ${describeHead(head.to)}`)] : []),
      ...tests.map(({ command, from, to }) => fact('Test', `${command}: ${result(from)} → ${result(to)}`)),
    ]),
    ...claimSection(claims),
  ];
}

/** What `diff` adds if both its ends have a handoff that can be read. */
export async function handoffDifference(
  workspace: Workspace,
  from: string,
  to: string,
): Promise<{ handoff: HandoffDiff; lines: string[] } | undefined> {
  try {
    const handoff = await workspace.diffHandoffs(from, to);
    return { handoff, lines: differenceLines(handoff) };
  } catch (error) {
    if (codeOf(error) === 'HANDOFF_NOT_FOUND' || codeOf(error) === 'INTEGRITY_FAILED') return undefined;
    throw error;
  }
}

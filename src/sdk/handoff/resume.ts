/** A verified handoff as Markdown. */
import type { Input } from '../../api/operations/index.js';
import type {
  Change,
  Claim,
  Drift,
  GitHead,
  GitState,
  Handoff,
  Listing,
  ResumeResult,
  ResumeTarget,
  TestRun,
  Verification,
} from '../../api/results/index.js';
import { EpochfsError } from '../../system/errors.js';
import type { Client } from '../client.js';
import { patternsOf } from './do-not.js';
import { code, observed, reported, type Statement, verified } from './statements.js';
import { verify } from './verify.js';
import { lastLines, resultInWords } from './words.js';

type Section = [heading: string, statements: Statement[]];

const READERS: Record<ResumeTarget, string | null> = {
  claude: 'Claude',
  codex: 'Codex',
  glm: 'GLM',
  plain: null,
};
const SHOWN = 20;

function preamble(reader: string): string {
  return [
    `You are ${reader}, taking over from another agent. Only the tag at the start of a line counts.`,
    'OBSERVED is what epochfs recorded. VERIFIED is what it has just found to hold still.',
    'AGENT-REPORTED is a claim that nothing has checked: check it before you build on it.',
    'Leave alone what is under "Do not touch". If there is drift or a stale test, tell the user first.',
  ].join('\n');
}

function some<T>({ items, total }: Listing<T>, state: (item: T) => Statement): Statement[] {
  const shown = items.slice(0, SHOWN).map(state);
  return total > shown.length ? [...shown, observed`And ${total - shown.length} more.`] : shown;
}

function whole<T>(items: T[]): Listing<T> {
  return { items, total: items.length };
}

function changeInWords({ kind, path, from }: Change): string {
  return `${code(path)} was ${kind}${from === undefined ? '' : ` from ${code(from)}`}`;
}

function headInWords(head: GitHead | null): string {
  if (!head) return 'no repository';
  return `${head.commit ? code(head.commit.slice(0, 12)) : 'no commit'} ${head.branch === null ? '(detached)' : `on ${code(head.branch)}`}`;
}

function summary({
  name,
  createdAt,
  verdict,
  problem,
  confidence,
  confidenceBreakdown,
}: Verification): Statement[] {
  return [
    observed`Checkpoint ${code(name)}, saved at ${createdAt}.`,
    verdict === 'failed'
      ? observed`Integrity FAILED: ${problem!}. Nothing of this handoff can be trusted, so none of it is shown.`
      : verified`The handoff and its files match their digest.`,
    observed`Resume confidence: ${confidence}/100.`,
    ...confidenceBreakdown.map(({ reason, points }) => observed`Less ${points}: ${reason}.`),
  ];
}

function repository(git: GitState | null): Statement[] {
  if (!git) return [observed`No git repository was observed.`];
  const lists = {
    Staged: git.staged,
    Unstaged: git.unstaged,
    Untracked: git.untracked,
    'In conflict': git.conflicts,
  };
  const files = Object.entries(lists).flatMap(([state, paths]) =>
    some(paths, (path) => observed`${state}: ${code(path)}`),
  );
  return [
    observed`HEAD was ${headInWords(git)}${git.subject ? `, with the subject ${code(git.subject)}` : ''}.`,
    ...(files.length > 0 ? files : [observed`The working tree was clean.`]),
  ];
}

function changedFiles({ observed: { changed, changedSince, purged } }: Handoff): Statement[] {
  const purge = purged ? [observed`Files have been purged from the checkpoint since it was saved.`] : [];
  if (changedSince === null) return purge;
  return [
    ...purge,
    observed`Paths changed since ${code(changedSince)}: ${changed.total}.`,
    ...some(changed, (change) => observed`${changeInWords(change)}.`),
  ];
}

function testStatements(run: TestRun, isStale: boolean): Statement[] {
  const [result, { rewrote }] = [`${code(run.command)} ${resultInWords(run)}`, run];
  const staleness = isStale ? ' STALE: that may no longer hold.' : '';
  return [
    rewrote || isStale
      ? observed`${result} on ${rewrote ? 'files that the tests had changed' : 'the saved files'}.${staleness}`
      : verified`${result} on the saved files, which have not drifted.`,
    ...(rewrote ? some(rewrote, (path) => observed`The tests had changed ${code(path)}.`) : []),
    ...(run.exitCode === 0 ? [] : lastLines(run)).map((line) => observed`It printed: ${code(line)}`),
  ];
}

function driftStatements({ changes, forbidden, ignored, head }: Drift): Statement[] {
  const by = ({ sessions = [] }: Change): string =>
    sessions.some((id) => id !== null)
      ? `, by ${sessions.map((id) => (id === null ? 'no session' : `session ${code(id)}`)).join(' and ')}`
      : '';
  const touched = [...new Set(forbidden.flatMap(({ paths }) => paths))];
  return [
    ...(changes.length + touched.length === 0
      ? [verified`No file has changed since, apart from any that git ignores.`]
      : []),
    ...some(whole(touched), (path) => observed`${code(path)} has changed, and is under "Do not touch".`),
    ...some(whole(changes), (change) => observed`${changeInWords(change)}${by(change)}.`),
    ...(head?.moved || head?.branchChanged
      ? [observed`HEAD has moved from ${headInWords(head.saved)} to ${headInWords(head.now)}.`]
      : []),
    ...(head?.gone ? [observed`The recorded commit is gone.`] : []),
    ...some(
      whole(ignored),
      ({ path }) => observed`${code(path)} has changed, but git ignores it: that is not drift.`,
    ),
  ];
}

function sections(handoff: Handoff, { tests: checked, drift, problem }: Verification): Section[] {
  const { agent, goal, status, completed, decisions, constraints, doNot, blockers, nextSteps } =
    handoff.reported;
  const all = (claims: Claim[]): Statement[] => claims.map((claim) => reported(claim));
  const tests = handoff.observed.tests.flatMap((run, i) => testStatements(run, checked[i]!.stale));
  return [
    ['Goal', [...all(goal === null ? [] : [goal]), reported(agent, 'Agent: '), reported(status, 'Status: ')]],
    ['Repository state', repository(handoff.observed.git)],
    ['Changed files', changedFiles(handoff)],
    ['Completed', all(completed)],
    ['Verification', tests.length > 0 ? tests : [observed`No tests were recorded.`]],
    ['Decisions', all(decisions)],
    ['Constraints', all(constraints)],
    ['Do not touch', all(doNot)],
    ['Blockers', all(blockers)],
    ['Next action', all(nextSteps)],
    ['Drift', drift ? driftStatements(drift) : [observed`Drift is unknown: ${code(problem!)}`]],
  ];
}

export async function resume(
  client: Client,
  { ref, target = 'plain', enforce }: Input<'resume'>,
): Promise<ResumeResult> {
  if (!Object.hasOwn(READERS, target))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `unknown target '${target}'`,
      `give one of ${Object.keys(READERS).join(', ')}`,
    );
  const verification = await verify(client, { ref });
  const [{ handoff }, reader] = [verification, READERS[target]];
  if (enforce && handoff) await client.call('restrict', { patterns: patternsOf(handoff.reported.doNot) });
  const blocks = [
    '# Handoff',
    ...(reader ? [preamble(reader)] : []),
    summary(verification).join('\n'),
    ...(handoff ? sections(handoff, verification) : [])
      .filter(([, statements]) => statements.length > 0)
      .map(([heading, statements]) => `## ${heading}\n\n${statements.join('\n')}`),
  ];
  return { target, markdown: `${blocks.join('\n\n')}\n`, verification };
}

/** What `verify` and `replay` print. */
import type { Claim, Drift, ReplayedTest, ReplayResult, Verification } from '../../api/results/index.js';
import { resultInWords } from '../../sdk/handoff/words.js';
import { describeHead, lineFor } from '../changes.js';
import { color, count, done, localTime, plain, word } from '../terminal.js';
import { claimSection, outputLines, pathsInWords, section } from './records.js';

const SHOWN = 50;

function failed(text: string): string {
  return `${color.red('✗')} ${text}`;
}

function some<T>(items: T[], line: (item: T) => string): string[] {
  const rest = items.length > SHOWN ? [`… and ${items.length - SHOWN} more; --json lists them all`] : [];
  return [...items.slice(0, SHOWN).map(line), ...rest].map((text) => `  ${text}`);
}

function headLines(head: Drift['head']): string[] {
  if (!head?.moved && !head?.branchChanged) return [];
  const move = `${describeHead(head.saved)} → ${describeHead(head.now)}`;
  return [`  ${plain(move)}${head.gone ? '; the recorded commit is gone' : ''}`];
}

function driftLines({ changes, sessions, forbidden, ignored, head }: Drift): string[] {
  const bySession = ({ session, paths }: Drift['sessions'][number]): string =>
    plain(`${session ?? '(no session)'}: ${pathsInWords({ items: paths, total: paths.length })}`);
  return [
    ...section(`Changed since: ${count(changes.length, 'path')}`, some(changes, lineFor)),
    ...section('By session', sessions.some(({ session }) => session) ? some(sessions, bySession) : []),
    ...section('Changed under a do-not path', some([...new Set(forbidden.flatMap((f) => f.paths))], plain)),
    ...section(head?.moved ? 'HEAD has moved' : 'The branch has changed', headLines(head)),
    ...section(
      'Ignored by git, and so not drift',
      some(ignored, ({ path, changes }) => `${plain(path)} (${count(changes, 'change')})`),
    ),
  ];
}

function verdictLines({ verdict, integrity, problem }: Verification): string[] {
  if (!integrity.ok) return [failed(`Integrity failed: ${plain(problem!)}`)];
  const drift = problem === null ? 'The workspace has drifted' : `Drift is unknown: ${plain(problem)}`;
  return [
    done('The handoff and its files match their digest'),
    verdict === 'clean' ? done('No drift') : failed(drift),
  ];
}

export function verificationLines(verification: Verification): string[] {
  const { name, createdAt, handoff, drift, tests, confidence, confidenceBreakdown } = verification;
  const testLine = (test: (typeof tests)[number]): string =>
    `${plain(test.command)}: ${resultInWords(test)}${test.stale ? color.yellow(' (stale)') : ''}`;
  return [
    `Handoff ${plain(name)}, saved ${localTime(createdAt)}`,
    ...verdictLines(verification),
    ...(drift ? driftLines(drift) : []),
    ...section('Tests, as recorded', some(tests, testLine)),
    ...claimSection((handoff?.reported.completed ?? []).map((claim: Claim) => ['completed', claim])),
    '',
    color.bold(`Resume confidence: ${confidence}/100`),
    ...confidenceBreakdown.map(({ points, reason }) => `  -${points} ${reason}`),
  ];
}

function replayedLines({ outcome, recorded, replayed }: ReplayedTest): string[] {
  const isBad = outcome === 'regression' || outcome === 'error';
  const results = `${resultInWords(recorded)} then, ${resultInWords(replayed)} now`;
  const line = `${outcome}: ${plain(recorded.command)} (${results})`;
  return isBad ? [failed(line), ...outputLines(replayed)] : [done(line)];
}

export function replayLines({ name, atCheckpoint, verdict, tests }: ReplayResult): string[] {
  if (tests.length === 0)
    return [`${plain(name)} has no test commands. \`epochfs save --test COMMAND\` records one.`];
  const advice = atCheckpoint
    ? 'These are the saved files, so the test is flaky or depends on something outside them.'
    : `To tell changed code from a flaky test: epochfs replay ${word(name)} --at-checkpoint`;
  return [...tests.flatMap(replayedLines), ...(verdict === 'regression' ? ['', advice] : [])];
}

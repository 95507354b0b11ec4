import { relative } from 'node:path';
import type { Command } from 'commander';
import type { BisectResult, BisectRun } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { patchLines, statLines } from '../changes.js';
import { openWorkspace, pathsFrom, report, splitAtDashes } from '../command.js';
import { Interruption } from '../interruption.js';
import { addOperation, type Invocation } from '../operation.js';
import { brief, color, localTime, note, plain, warn, word } from '../terminal.js';

const DETAILS = `Each run has a throwaway fork, with node_modules and build outputs as they then were, so the workspace
stays as it is. Exit code 0 is good, 125 skips the state, and any other is bad. Both ends are checked
first. The exit code is 1 if skipped states leave the answer open.`;

const SHOWN_LINES = 200;

function runLine({ name, outcome, exitCode }: BisectRun): string {
  return `${outcome} at ${name}${outcome !== 'bad' ? '' : exitCode === null ? ' (out of time)' : ` (exit code ${exitCode})`}`;
}

function writersLine({ writers }: BisectResult): string {
  const names = writers.map((session) => (session === null ? 'a person' : `session ${plain(session)}`));
  return names.length === 0
    ? 'No turn made these changes.'
    : `The change that broke it is by ${names.join(' or ')}.`;
}

async function resultLines(workspace: Workspace, result: BisectResult): Promise<string[]> {
  const { firstBad, lastGood, candidates, session, turn, prompt, moment, from, to, changes, undo } = result;
  if (firstBad === null)
    return [
      `The last good state is ${plain(lastGood)}. Because of skips, the first bad one is any of:`,
      ...candidates.map((name) => `  ${plain(name)}`),
    ];
  const isSmall = changes.added + changes.removed <= SHOWN_LINES;
  return [
    `The first bad ${firstBad === 'live' ? 'state is the live tree' : `checkpoint is ${color.bold(plain(firstBad))}`}`,
    session === null
      ? writersLine(result)
      : `Turn ${turn} of session ${plain(session)}${prompt ? `: ${brief(prompt)}` : ''}`,
    ...(moment ? [`It broke at the moment of ${localTime(moment.time)} (${moment.ref}).`] : []),
    '',
    ...statLines(changes),
    '',
    ...(isSmall
      ? patchLines((await workspace.patch(from, to)).toString())
      : [`To see the lines: epochfs diff -p ${word(from)} ${word(to)}`]),
    ...(undo ? ['', `To undo just that turn: ${plain(undo)}`] : []),
  ];
}

async function bisect({ command, flags, given }: Invocation<'bisect'>): Promise<void> {
  const [[good, bad, ...extra], words] = splitAtDashes(command.args);
  if (!good || extra.length > 0 || words.length === 0)
    return command.error('error: give GOOD, perhaps BAD, and after -- the command');
  const workspace = await openWorkspace(flags);
  const cwd = relative(workspace.path, pathsFrom(workspace, ['.'])[0]!);
  const onRun = (run: BisectRun): void => note(runLine(run));
  const interruption = new Interruption();
  interruption.listen();
  const result = await workspace.bisect(good, words, {
    ...given,
    bad,
    cwd,
    onRun,
    signal: interruption.signal,
  });
  result.warnings.forEach(warn);
  await report(flags, result, () => resultLines(workspace, result));
  if (result.firstBad === null) process.exitCode = 1;
}

export function addBisectCommand(program: Command): void {
  const examples = ['bisect before-refactor -- npm test', 'bisect @2h @10m --jobs 4 --moments -- make check'];
  addOperation(program, 'bisect', { details: DETAILS, examples, omit: ['good', 'bad'] }, bisect)
    .usage('[options] GOOD [BAD] -- COMMAND...')
    .argument(
      '[operands...]',
      'a REF at which it passes, then one at which it fails (default: the live tree); after --, the command',
    );
}

/** What revert, undo, redo, rewind and merge print. */
import type { ApplyResult, Change, UndoResult, UndoStep } from '../api/results/index.js';
import { describeHeadMove, effectLines } from './changes.js';
import { color, count, done, plain, word } from './terminal.js';

/** Past this, a list is cut, and a command that repeats it would be no use. */
const LISTED = 20;

function section(title: string, paths: string[]): string[] {
  const more = paths.length > LISTED ? [`  … and ${paths.length - LISTED} more`] : [];
  return paths.length > 0
    ? ['', title, ...paths.slice(0, LISTED).map((path) => `  ${plain(path)}`), ...more]
    : [];
}

function conflictLines(result: ApplyResult): string[] {
  const { preview, conflicts, marked, markable, overwritten, forced } = result;
  const lost = new Set(overwritten.map(({ path }) => path));
  const rest = conflicts.filter((path) => !marked.includes(path));
  const withMarkers = section(
    color.red(`Conflicts between <<<<<<< and >>>>>>>${preview ? '' : ', for you to settle'}:`),
    marked,
  );
  if (preview)
    return [
      ...withMarkers,
      ...(rest.length > 0
        ? [
            '',
            color.red(`Conflicts, which need ${markable ? '--markers or ' : ''}--force:`),
            ...rest.map((path) => `  ${plain(path)}`),
          ]
        : []),
    ];
  return [
    ...withMarkers,
    ...section(
      color.red('Conflicts that were overwritten:'),
      rest.filter((path) => lost.has(path)),
    ),
    ...section(
      color.red(
        forced
          ? 'Other conflicts, in which their change has gone too:'
          : 'Conflicts that markers cannot show, left as they are:',
      ),
      rest.filter((path) => !lost.has(path)),
    ),
  ];
}

/** So that a virtual environment does not bury the sources. */
function foldedLines(result: ApplyResult): string[] {
  const [counts, changes] = [new Map(result.ignored.map((path) => [path, 0])), [] as Change[]];
  for (const change of result.changes) {
    let above = change.path;
    while (above !== '' && !counts.has(above)) above = above.slice(0, Math.max(above.lastIndexOf('/'), 0));
    if (above === '') changes.push(change);
    else counts.set(above, counts.get(above)! + 1);
  }
  const folded = [...counts]
    .slice(0, LISTED)
    .map(([path, n]) => `${color.dim('…')}  ${plain(path)}/ ${color.dim(`(${count(n, 'change')})`)}`);
  return [...effectLines({ ...result, changes }, false), ...folded];
}

/** `headline` says what was done. `notes` go before the last line. */
export function appliedLines(
  result: ApplyResult,
  headline: string,
  notes: string[] = headLines(result),
): string[] {
  const { preview, changes, merged, kept, saved } = result;
  const summary =
    changes.length > 0
      ? `${headline}: ${count(changes.length, 'change')}`
      : 'Nothing differs, so nothing was changed';
  return [
    preview ? 'This is a preview. Nothing has been changed.' : done(summary),
    ...(preview || changes.length <= LISTED ? effectLines(result, preview) : foldedLines(result)),
    ...section("Merged by lines, so others' edits stay:", merged),
    ...section('Left as they are, because someone else has changed or locked them:', kept),
    ...conflictLines(result),
    ...section(color.red('In git, these cannot go back, and stay as they are:'), result.stuckInGit),
    ...notes,
    ...(saved ? ['', `The state before this is saved as ${saved}.`] : []),
  ];
}

function headLines({ headMoved }: ApplyResult): string[] {
  return headMoved
    ? ['', plain(`Since then git's HEAD has moved ${describeHeadMove(headMoved)}. It stays there.`)]
    : [];
}

function nameOf({ step: { kind, session, turn, from }, target }: UndoResult): string {
  if (kind === 'merge') return from ? `the merge of ${plain(from)}` : `the merge after ${plain(target!)}`;
  if (kind === 'checkpoint') return `all changes since the checkpoint ${plain(target!)}`;
  return turn && target!.startsWith('before-turn-')
    ? `turn ${turn} of session ${plain(session!)}`
    : `what session ${plain(session!)} wrote since ${plain(target!)}`;
}

/** `scope` is the `-w` that a command must repeat. */
function gitLines(result: UndoResult, withGit: boolean, scope: string[]): string[] {
  const { git, gitConflicts, stuckInGit, step, preview } = result;
  if (git.length === 0) return headLines(result);
  const names = plain(git.slice(0, LISTED).join(', '));
  if (withGit) return ['', `In git, ${preview ? 'this takes' : 'it took'} back ${names}.`];
  const which = ['--session', word(step.session!), ...(step.turn ? ['--turn', String(step.turn)] : [])];
  const [lead, stays] = [result.headMoved ? headLines(result) : [''], `What it did to git stays (${names}).`];
  if (stuckInGit.length > 0) return [...lead, stays];
  const clashes = plain(gitConflicts.slice(0, LISTED).join(', '));
  return [
    ...lead,
    `${stays} To take that back too${clashes && `, over someone else's changes to ${clashes}`}:`,
    `  epochfs undo ${[...scope, '--git', ...(clashes ? ['--force'] : []), ...which].join(' ')}`,
  ];
}

function rollbackLines({ keptRepositories, stuckInGit, target }: UndoResult, scope: string[]): string[] {
  if (keptRepositories.length + stuckInGit.length === 0) return [];
  return [
    '',
    "To bring the old repository back, with the whole workspace as it was then, over everyone's changes:",
    `  epochfs rollback ${[...scope, word(target!)].join(' ')}`,
  ];
}

/** One that is shown with escapes does not name its file. */
function canBeTyped(path: string): boolean {
  return plain(path) === path && !/\\x[89a-f][\da-f]/.test(path);
}

function leftLines(
  { left, target }: UndoResult,
  scope: string[],
  pathOf: (path: string) => string,
): string[] {
  if (left.length === 0) return [];
  const paths = left.length <= LISTED && left.every(canBeTyped) ? ['--', ...left.map(pathOf).map(word)] : [];
  return [
    ...section('Others wrote these during the turn, and their changes stay:', left),
    paths.length > 0
      ? 'To put those files back as they were before the turn, over any later edits too:'
      : "To take back everyone's changes since the turn began:",
    `  epochfs revert ${[...scope, word(target!), ...paths].join(' ')}`,
  ];
}

function keptLines({ kept, keptRepositories, target }: UndoResult, scope: string[]): string[] {
  const command = `  epochfs revert ${[...scope, word(target!)].join(' ')} PATH`;
  return kept.length > keptRepositories.length
    ? ['', "To restore an ignored path that stays, over everyone's changes:", command]
    : [];
}

/** No flag picks a merge. But undo passes over a checkpoint since which nothing has changed. */
function undoingAlone({ kind, session }: UndoStep): [what: string, commands: string[][]] {
  return kind === 'merge'
    ? ['the last merge', [['checkpoint'], ['undo']]]
    : [`the last turn of session ${plain(session!)}`, [['undo', '--session', word(session!)]]];
}

function everyoneLines({ everyone, preview, steps }: UndoResult, scope: string[]): string[] {
  if (!everyone) return [];
  const typed = (...commands: string[][]): string =>
    `  ${commands.map(([name, ...rest]) => ['epochfs', name, ...scope, ...rest].join(' ')).join(' && ')}`;
  const redo = preview ? [] : [steps > 1 ? ['redo', String(steps)] : ['redo']];
  const [what, commands = []] = everyone.lastStep ? undoingAlone(everyone.lastStep) : [];
  return [
    '',
    `This ${preview ? 'takes' : 'took'} back everyone's changes to these files since the checkpoint ${plain(everyone.since)}, yours too.`,
    ...(preview ? [] : ['To get them back:', typed(...redo)]),
    ...(what ? [`To keep them, and take back only ${what}:`, typed(...redo, ...commands)] : []),
  ];
}

function whyUnchanged({ onlyIn, git, kept, conflicts, stuckInGit }: UndoResult): string {
  if (git.length === 0 && stuckInGit.length > 0) return 'what it did to git has to stay';
  if (onlyIn.length > 0) return `it changed only ${git.length > 0 ? 'git' : plain(onlyIn.join(', '))}`;
  return kept.length + conflicts.length > 0
    ? 'what it wrote has to stay'
    : 'its changes are not in the files now (if they are stashed or on another branch, `epochfs redo` makes it count again)';
}

/** `pathOf` gives a path of the workspace as the user would type it. */
export function undoneLines(
  result: UndoResult,
  withGit: boolean,
  scope: string[],
  pathOf: (path: string) => string,
): string[] {
  const { preview, changes } = result;
  const name = `${nameOf(result)}${result.steps > 1 ? ` and the ${count(result.steps - 1, 'step')} after it` : ''}`;
  const [, ...rest] = appliedLines(result, '', [
    ...everyoneLines(result, scope),
    ...keptLines(result, scope),
    ...leftLines(result, scope, pathOf),
    ...gitLines(result, withGit, scope),
    ...rollbackLines(result, scope),
  ]);
  if (preview) return [`This would undo ${name}. Nothing has been changed.`, ...rest];
  if (changes.length > 0 || (withGit && (result.git.length > 0 || result.stuckInGit.length === 0)))
    return [
      done(`Undid ${name}${changes.length > 0 ? `: ${count(changes.length, 'change')}` : ''}`),
      ...rest,
    ];
  const why = whyUnchanged(result);
  return [done(`No file changed for ${name}: ${why}. The next undo goes on to the step before.`), ...rest];
}

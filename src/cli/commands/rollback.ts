import type { Command } from 'commander';
import type { LockedFile, RollbackResult, WorktreeChanges } from '../../api/results/index.js';
import type { RollbackTarget } from '../../sdk/options.js';
import type { Workspace } from '../../sdk/workspace.js';
import { describeHolder } from '../../system/processes.js';
import { shellQuote } from '../../system/shell.js';
import { describeHeadMove, effectLines } from '../changes.js';
import { type CommonOptions, exactlyOne, openWorkspace, report } from '../command.js';
import { addOperation, type Invocation } from '../operation.js';
import { count, done, plain, warn } from '../terminal.js';
import { nonBlank } from '../values.js';

interface RollbackFlags extends CommonOptions {
  snapshot?: string;
  preview?: boolean;
}

export function warnOfLocks(locked: LockedFile[]): void {
  for (const file of locked) warn(`${describeHolder(file)} has locked ${file.path}, so this needs --force`);
}

function warnOfWorktrees({ orphaned, revived }: WorktreeChanges, isPreview: boolean): void {
  const [forgets, knows] = isPreview ? ['would no longer know', 'would know'] : ['no longer knows', 'knows'];
  for (const path of orphaned) warn(`git ${forgets} the linked worktree ${path}`);
  for (const path of revived)
    warn(`git ${knows} the linked worktree ${path} again; if its files are gone, run: git worktree prune`);
}

async function preview(workspace: Workspace, target: RollbackTarget, flags: RollbackFlags): Promise<void> {
  const result = await workspace.previewRollback(target);
  warnOfLocks(result.locked);
  if (result.headMove) warn(`git's HEAD would move ${describeHeadMove(result.headMove)}`);
  warnOfWorktrees(result.worktrees, true);
  await report(flags, result, () => [
    `A rollback to ${plain(result.target)} would do this. Nothing has been changed.`,
    ...(result.unsaved ? ['Your unsaved work would first be saved as a checkpoint.'] : []),
    ...effectLines(result, true),
  ]);
}

/** As `diff` and `redo` count. The rollback itself compares no bytes, and is done even if this fails. */
async function countedChanges(workspace: Workspace, { previous, small }: RollbackResult): Promise<string> {
  const changes = small && (await workspace.diff(previous).catch(() => undefined));
  return changes ? `: ${count(changes.length, 'change')}` : '';
}

/** It also warns if git's HEAD has moved, or its linked worktrees have changed. */
export async function reportRollback(
  workspace: Workspace,
  result: RollbackResult,
  flags: CommonOptions,
  json: unknown = result,
): Promise<void> {
  const { previous, saved, headMove } = result;
  const scope = flags.workspace === undefined ? '' : `-w ${shellQuote(workspace.path)} `;
  const back = `epochfs rollback ${scope}${previous.startsWith('-') ? '-- ' : ''}${shellQuote(previous)}`;
  if (headMove) warn(`git's HEAD moves ${describeHeadMove(headMove)}; to bring it back, run: ${back}`);
  warnOfWorktrees(result.worktrees, false);
  await report(flags, json, async () => [
    done(`Rolled back to ${plain(result.target)}${await countedChanges(workspace, result)}`),
    ...(saved ? [`  Your unsaved work is saved as ${saved}.`] : []),
    ...(previous === result.target ? [] : [`  To return to where you were: ${plain(back)}`]),
  ]);
}

async function rollback({ command, flags, given }: Invocation<'rollback', RollbackFlags>): Promise<void> {
  const { ref, steps, ...options } = given;
  const target = exactlyOne<RollbackTarget>(command, 'REF, -s or -n', [
    ref,
    flags.snapshot,
    steps ? { steps } : undefined,
  ]);
  const workspace = await openWorkspace(flags);
  if (flags.preview) return preview(workspace, target, flags);
  await reportRollback(workspace, await workspace.rollback(target, options), flags);
}

const DETAILS = `That includes .git and ignored files, and it warns when git's HEAD moves or a linked
worktree comes or goes. Unsaved work is first saved as pre-rollback-TIME, and later checkpoints stay.
Give a REF, -s or -n. In a preview, a minus sign marks a path that would be removed. It is refused
while a process, such as a database, holds a POSIX lock on a file that would change.`;

export function addRollbackCommand(program: Command): void {
  const examples = ['rollback before-refactor', 'rollback -n 1 --preview', 'rollback latest --touch'];
  addOperation(program, 'rollback', { details: DETAILS, examples, operands: ['ref'] }, rollback)
    .option('-s, --snapshot <ref>', 'the checkpoint, as an option', nonBlank)
    .option('--preview', 'show what would change, and change nothing');
}

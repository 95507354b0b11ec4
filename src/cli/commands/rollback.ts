import type { Command } from 'commander';
import type { RollbackResult, RollbackTarget, Workspace } from '../../sdk/index.js';
import { shellQuote } from '../../system/shell.js';
import { describeHeadMove, effectLines } from '../changes.js';
import {
  addWorkspaceCommand,
  type CommonOptions,
  exactlyOne,
  nonBlank,
  openWorkspace,
  positiveInteger,
  report,
} from '../command.js';
import { count, done, plain, warn } from '../terminal.js';

interface RollbackFlags extends CommonOptions {
  snapshot?: string;
  numAncestors?: number;
  preview?: boolean;
  touch?: boolean;
}

async function preview(workspace: Workspace, target: RollbackTarget, flags: RollbackFlags): Promise<void> {
  const result = await workspace.previewRollback(target);
  if (result.headMove) warn(`git's HEAD would move ${describeHeadMove(result.headMove)}`);
  await report(flags, result, () => [
    `A rollback to ${plain(result.target)} would do this. Nothing has been changed.`,
    ...(result.unsaved ? ['Your unsaved work would first be saved as a checkpoint.'] : []),
    ...effectLines(result, true),
  ]);
}

/** It also warns if git's HEAD has moved. */
export function rollbackLines(workspace: Workspace, result: RollbackResult, flags: CommonOptions): string[] {
  const { previous, saved, changed, headMove } = result;
  const scope = flags.workspace === undefined ? '' : `-w ${shellQuote(workspace.path)} `;
  const back = `epochfs rollback ${scope}${previous.startsWith('-') ? '-- ' : ''}${shellQuote(previous)}`;
  if (headMove) warn(`git's HEAD moves ${describeHeadMove(headMove)}; to bring it back, run: ${back}`);
  return [
    done(`Rolled back to ${plain(result.target)} (${count(changed, 'entry', 'entries')} changed)`),
    ...(saved ? [`  Your unsaved work is saved as ${saved}.`] : []),
    ...(previous === result.target ? [] : [`  To return to where you were: ${plain(back)}`]),
  ];
}

async function rollBack(workspace: Workspace, target: RollbackTarget, flags: RollbackFlags): Promise<void> {
  const result = await workspace.rollback(target, { touch: flags.touch });
  const lines = rollbackLines(workspace, result, flags);
  await report(flags, result, () => lines);
}

export function addRollbackCommand(program: Command): void {
  addWorkspaceCommand(program, 'rollback', 'Take the whole workspace back to a checkpoint', [
    'rollback before-refactor',
    'rollback -n 1 --preview',
    'rollback latest --touch',
  ])
    .argument('[ref]', 'a name, a unique prefix, or latest', nonBlank)
    .option('-s, --snapshot <ref>', 'the checkpoint, as an option', nonBlank)
    .option('-n, --num-ancestors <n>', 'count back on this line: 1 is the latest checkpoint', positiveInteger)
    .option('--preview', 'show what would change, and change nothing')
    .option('--touch', 'give the files that change a fresh mtime, so that builds notice')
    .action(async (ref: string | undefined, flags: RollbackFlags, command: Command) => {
      const steps = flags.numAncestors === undefined ? undefined : { steps: flags.numAncestors };
      const target = exactlyOne<RollbackTarget>(command, 'REF, -s or -n', [ref, flags.snapshot, steps]);
      await (flags.preview ? preview : rollBack)(await openWorkspace(flags), target, flags);
    });
}

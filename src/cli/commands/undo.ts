import type { Command } from 'commander';
import type { ApplyOptions, ApplyResult, UndoOptions } from '../../sdk/index.js';
import { describeHeadMove, effectLines } from '../changes.js';
import {
  addWorkspaceCommand,
  type CommonOptions,
  eachNonEmpty,
  nonBlank,
  openWorkspace,
  pathsFrom,
  positiveInteger,
  report,
} from '../command.js';
import { color, count, done, plain } from '../terminal.js';

type Flags = CommonOptions & ApplyOptions & { session?: string };

/** What revert, undo, redo and merge print. */
export function appliedLines(result: ApplyResult, verb: string): string[] {
  const { preview, changes, conflicts, saved, headMoved } = result;
  const conflictTitle = preview ? 'Conflicts, which need --force:' : 'Conflicts that were overwritten:';
  return [
    preview
      ? 'This is a preview. Nothing has been changed.'
      : done(
          changes.length > 0
            ? `${verb}: ${count(changes.length, 'change')}`
            : 'Nothing differs, so nothing was changed',
        ),
    ...effectLines(result, preview),
    ...(conflicts.length > 0
      ? ['', color.red(conflictTitle), ...conflicts.map((path) => `  ${plain(path)}`)]
      : []),
    ...(headMoved
      ? ['', plain(`Since then git's HEAD has moved ${describeHeadMove(headMoved)}. It stays there.`)]
      : []),
    ...(saved ? ['', `The state before this is saved as ${saved}.`] : []),
  ];
}

function optionsOf({ session, preview, force }: Flags): UndoOptions {
  return { session, preview, force };
}

function withCommonFlags(command: Command): Command {
  return command
    .option('--session <id>', "touch only this session's changes", nonBlank)
    .option('--preview', 'show what would change, and change nothing')
    .option('--force', 'go on despite conflicts or an open turn');
}

export function addUndoCommands(program: Command): void {
  const examples = [
    'revert before-refactor',
    'revert latest src/app.ts',
    'revert turn-1 --session A --preview',
  ];
  withCommonFlags(
    addWorkspaceCommand(
      program,
      'revert',
      'Restore files from a checkpoint, and keep your commits',
      examples,
    ),
  )
    .argument('<ref>', 'a name, a unique prefix, or latest', nonBlank)
    .argument('[paths...]', 'only these files and directories', eachNonEmpty)
    .action(async (ref: string, paths: string[], flags: Flags) => {
      const workspace = await openWorkspace(flags);
      const result = await workspace.revert(ref, { ...optionsOf(flags), paths: pathsFrom(workspace, paths) });
      await report(flags, result, () => appliedLines(result, `Reverted to ${plain(result.target!)}`));
    });

  const summaries = {
    undo: 'Revert to the last checkpoint that differs from now',
    redo: 'Reverse the latest undo, revert or rollback',
  };
  for (const name of ['undo', 'redo'] as const) {
    withCommonFlags(
      addWorkspaceCommand(program, name, summaries[name], [name, `${name} 2`, `${name} --session A`]),
    )
      .argument('[n]', 'how many times', positiveInteger)
      .action(async (steps: number | undefined, flags: Flags) => {
        const result = await (await openWorkspace(flags))[name]({ ...optionsOf(flags), steps });
        await report(flags, result, () =>
          appliedLines(result, `${name === 'undo' ? 'Back' : 'Forward'} to ${plain(result.target!)}`),
        );
      });
  }
}

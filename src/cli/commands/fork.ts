import type { Command } from 'commander';
import { canonical } from '../../home/paths.js';
import { type ApplyOptions, EpochfsError, type MergeResult, Workspace } from '../../sdk/index.js';
import { shellQuote } from '../../system/shell.js';
import {
  addCommand,
  addWorkspaceCommand,
  type CommonOptions,
  exemptProcesses,
  nonBlank,
  openWorkspace,
  report,
} from '../command.js';
import { done, plain, word } from '../terminal.js';
import { appliedLines } from './undo.js';

function commitLines({ commits, into }: MergeResult, fork: string): string[] {
  if (!commits) return [];
  const fetch = `git -C ${word(into)} fetch ${word(fork)} HEAD`;
  return [
    '',
    `The fork has commits of its own, up to ${commits.commit!.slice(0, 7)}, which a merge leaves there. To get them as FETCH_HEAD:`,
    `  ${fetch}`,
  ];
}

/** Someone who names a part of the fork, or another destination, does not mean what a merge would do. */
async function openFork(directory: string, flags: CommonOptions): Promise<Workspace> {
  const fork = await Workspace.open(directory);
  const { origin } = await fork.status();
  const hint = `\`epochfs merge ${shellQuote(fork.path)}\` applies all of it to ${origin}`;
  if (origin && canonical(directory) !== fork.path)
    throw new EpochfsError('INVALID_PATH', `${directory} is only a part of the fork`, hint);
  if (origin && flags.workspace !== undefined && (await openWorkspace(flags)).path !== origin)
    throw new EpochfsError('INVALID_ARGUMENT', `the fork did not come from ${flags.workspace}`, hint);
  return fork;
}

export function addForkCommands(program: Command): void {
  addWorkspaceCommand(program, 'fork', 'Mount a second, writable branch of the workspace, at once', [
    'fork ../app-try-1',
    'fork /tmp/old --from release',
  ])
    .argument('<dest>', 'a new or empty directory outside the workspace', nonBlank)
    .option('--from <ref>', 'the checkpoint to start from (default: the live tree)', nonBlank)
    .option('--allow-other', 'let other users reach it (default: as the workspace)')
    .action(async (destination: string, flags: CommonOptions & { from?: string; allowOther?: boolean }) => {
      const workspace = await openWorkspace(flags);
      const { path } = await workspace.fork(destination, { ...flags, exempt: exemptProcesses() });
      await report(flags, { wsId: workspace.id, path, origin: workspace.path }, () => [
        done(`Forked ${plain(workspace.path)} into ${plain(path)}`),
      ]);
    });

  addCommand(program, 'merge', "Apply a fork's file changes to the directory that it came from", [
    'merge ../app-try-1 --preview',
    'merge ../app-try-1',
  ])
    .argument('<forkdir>', 'the fork', nonBlank)
    .option(
      '-w, --workspace <dir|id>',
      'where the fork must have come from (default: wherever it did)',
      nonBlank,
    )
    .option('--preview', 'show what would change, and change nothing')
    .option('--force', "in a conflict, take the fork's version")
    .action(async (directory: string, flags: CommonOptions & ApplyOptions) => {
      const fork = await openFork(directory, flags);
      const result = await fork.merge({ preview: flags.preview, force: flags.force });
      await report(flags, result, () => [
        ...appliedLines(result, `Merged into ${plain(result.into)}`),
        ...commitLines(result, fork.path),
      ]);
    });
}

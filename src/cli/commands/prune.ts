import type { Command } from 'commander';
import type { PruneOptions, PruneResult } from '../../sdk/index.js';
import { addWorkspaceCommand, type CommonOptions, nonBlank, openWorkspace, report } from '../command.js';
import { duration, wholeNumber } from '../retention-flags.js';
import { count, done, localTime, plain, table } from '../terminal.js';

async function lines({ dryRun, rule, deleted }: PruneResult): Promise<string[]> {
  if (deleted.length === 0) return [`Rule: ${rule}`, 'Nothing to delete.'];
  const rows = deleted.map(({ name, createdAt, kind }) => [plain(name), localTime(createdAt), kind]);
  const total = count(deleted.length, 'checkpoint');
  return [
    `Rule: ${rule}`,
    '',
    ...(await table(['CHECKPOINT', 'CREATED', 'KIND'], rows)),
    '',
    dryRun ? `This would delete ${total}. Nothing has been changed.` : done(`Deleted ${total}`),
  ];
}

function addPinCommand(program: Command, verb: 'pin' | 'unpin', summary: string, outcome: string): void {
  addWorkspaceCommand(program, verb, summary, [`${verb} release`, `${verb} latest -w ~/code/app`])
    .argument('<ref>', 'a name, a unique prefix, or latest', nonBlank)
    .action(async (ref: string, flags: CommonOptions) => {
      const workspace = await openWorkspace(flags);
      const { name, pinned } = await workspace[verb](ref);
      await report(flags, { name, pinned, workspace: workspace.path, wsId: workspace.id }, () => [
        done(`${outcome}: ${plain(name)}`),
      ]);
    });
}

export function addPruneCommands(program: Command): void {
  addPinCommand(program, 'pin', 'Protect a checkpoint from cleanup, prune and the size limit', 'Pinned');
  addPinCommand(program, 'unpin', 'Take that protection away', 'Unpinned');

  addWorkspaceCommand(program, 'prune', 'Delete old checkpoints; with no flags, by the configured rule', [
    'prune --dry-run',
    'prune --keep 20',
    'prune --older-than 7d --session fix-login',
  ])
    .option('--keep <n>', 'keep the newest N, and delete the rest, named ones too', wholeNumber)
    .option('--older-than <age>', 'delete those older than this, such as 7d, named ones too', duration)
    .option('--session <id>', "delete only this session's", nonBlank)
    .option('--dry-run', 'show what would be deleted, and delete nothing')
    .action(async (flags: CommonOptions & PruneOptions) => {
      const { keep, olderThan, session, dryRun } = flags;
      const result = await (await openWorkspace(flags)).prune({ keep, olderThan, session, dryRun });
      await report(flags, result, () => lines(result));
    });
}

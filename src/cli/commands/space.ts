import type { Command } from 'commander';
import { type DiskUsage, EpochfsError, type PurgeResult } from '../../sdk/index.js';
import {
  addWorkspaceCommand,
  type CommonOptions,
  eachNonEmpty,
  openWorkspace,
  pathsFrom,
  positiveInteger,
  report,
} from '../command.js';
import { confirm } from '../confirm.js';
import { bytes, count, done, plain, table, warn } from '../terminal.js';

async function usageLines({ checkpoints, paths }: DiskUsage, rows: number): Promise<string[]> {
  const rest = (n: number): string[] => (n > rows ? [`… and ${n - rows} more`] : []);
  return [
    ...(await table(
      ['CHECKPOINT', 'ADDED', 'ONLY HERE'],
      checkpoints
        .slice(0, rows)
        .map((one) => [plain(one.name), bytes(one.addedBytes), bytes(one.exclusiveBytes)]),
    )),
    ...rest(checkpoints.length),
    '',
    ...(await table(
      ['PATH', 'LIVE', 'HISTORY'],
      paths.slice(0, rows).map((one) => [plain(one.path), bytes(one.liveBytes), bytes(one.historyBytes)]),
    )),
    ...rest(paths.length),
    '',
    'Sizes are before deduplication and compression. Deleting a checkpoint frees what is only there.',
  ];
}

function purgeScope({ paths, files, checkpoints, live }: PurgeResult): string {
  const trees = live.length > 0 ? `, and from the live files of ${live.join(', ')}` : '';
  return plain(
    `${paths.join(', ')} (${count(files, 'file')}) from ${count(checkpoints, 'checkpoint')}${trees}`,
  );
}

function purgeLines(result: PurgeResult): string[] {
  if (result.preview) return [`This would remove ${purgeScope(result)}. Nothing has been changed.`];
  const held = result.stillHeldBy.map((path) => `  ${plain(path)}`);
  return [
    done(`Purged ${purgeScope(result)}; freed ${bytes(result.freedBytes)}`),
    ...(held.length > 0
      ? ['Some of the same bytes are still in the store, because these paths hold them:', ...held]
      : []),
  ];
}

export function addSpaceCommands(program: Command): void {
  addWorkspaceCommand(program, 'gc', 'Pack the history, and free all that nothing can reach', [
    'gc',
    'gc -w ~/code/app --json',
  ])
    .option('--exhaustive', 'rewrite every pack that holds even one dead byte')
    .action(async (flags: CommonOptions & { exhaustive?: boolean }) => {
      const workspace = await openWorkspace(flags);
      const result = await workspace.gc(flags);
      result.warnings.forEach(warn);
      await report(flags, result, () => [
        done(`Freed ${bytes(result.freedBytes)}; the store now takes ${bytes(result.afterBytes)}`),
      ]);
    });

  addWorkspaceCommand(program, 'du', 'Show which checkpoints and directories hold the space', [
    'du',
    'du --depth 3 --top 40',
  ])
    .option('--depth <n>', 'how many levels of directories to tell apart', positiveInteger, 1)
    .option('--top <n>', 'how many rows of each table to print', positiveInteger, 15)
    .action(async (flags: CommonOptions & { depth: number; top: number }) => {
      const usage = await (await openWorkspace(flags)).du(flags);
      await report(flags, usage, () => usageLines(usage, flags.top));
    });

  addWorkspaceCommand(program, 'purge', 'Remove a path from all history and from the live tree, for good', [
    'purge .env',
    'purge data/dump.sql --yes',
  ])
    .argument('<paths...>', 'files or directories', eachNonEmpty)
    .option('--preview', 'show what would be removed, and remove nothing')
    .option('-y, --yes', 'do not ask')
    .option('--force', 'the same as --yes')
    .action(
      async (
        given: string[],
        flags: CommonOptions & { preview?: boolean; yes?: boolean; force?: boolean },
      ) => {
        const workspace = await openWorkspace(flags);
        const paths = pathsFrom(workspace, given);
        const preview = await workspace.purge(paths, { preview: true });
        if (
          !flags.preview &&
          !flags.yes &&
          !flags.force &&
          !(await confirm(`This removes ${purgeScope(preview)}. It cannot be undone. Go on?`))
        ) {
          throw new EpochfsError(
            'NOTHING_TO_DO',
            'not confirmed, so nothing was purged',
            'answer y, or add --yes',
          );
        }
        const result = flags.preview ? preview : await workspace.purge(paths);
        result.warnings.forEach(warn);
        await report(flags, result, () => purgeLines(result));
      },
    );
}

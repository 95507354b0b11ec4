import { join } from 'node:path';
import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { DiskUsage, PurgeResult } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { EpochfsError } from '../../system/errors.js';
import { type CommonOptions, report } from '../command.js';
import { confirm } from '../confirm.js';
import { allOption, inOneOrAll, type Outcome } from '../each-workspace.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { bytes, count, done, localTime, plain, table, warn, word } from '../terminal.js';
import { positiveInteger } from '../values.js';

async function usageLines(
  { checkpoints, paths, moments, candidates }: DiskUsage,
  rows: number,
): Promise<string[]> {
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
    moments.budgetBytes === 0
      ? 'Moments are off.'
      : `${count(moments.count, 'moment')}${moments.earliest ? ` since ${localTime(moments.earliest)}` : ''}: ${bytes(moments.bytes)} more, of a budget of ${bytes(moments.budgetBytes)}.`,
    'Sizes are before deduplication and compression. Deleting a checkpoint frees what is only there, once moments let go of it.',
    ...(candidates.length > 0 ? ['', 'Git ignores these. To keep no history of one:'] : []),
    ...candidates.map(
      ({ pattern, historyBytes }) => `  epochfs exclude --forget ${word(pattern)}  # ${bytes(historyBytes)}`,
    ),
  ];
}

function purgeScope({ paths, files, checkpoints, live }: PurgeResult): string {
  const trees = live.length > 0 ? `, and from the live files of ${live.join(', ')}` : '';
  return plain(
    `${paths.join(', ')} (${count(files, 'file')}) from ${count(checkpoints, 'checkpoint')}${trees}`,
  );
}

function purgeLines(result: PurgeResult, root: string): string[] {
  if (result.preview) return [`This would remove ${purgeScope(result)}. Nothing has been changed.`];
  const held = result.stillHeldBy.map((path) => `  ${plain(path)}`);
  return [
    done(`Purged ${purgeScope(result)}; freed ${bytes(result.freedBytes)}`),
    ...(held.length > 0
      ? ['Some of the same bytes are still in the store, because these paths hold them:', ...held]
      : []),
    ...result.remotes.flatMap((remote) => [
      `The remote ${plain(remote)} still holds it, or could not be asked. To remove it there:`,
      `  epochfs remote prune ${word(remote)} -w ${word(root)} ${result.paths.map((path) => `--path=${word(join(root, path))}`).join(' ')}`,
    ]),
  ];
}

async function gc(workspace: Workspace, input: Input<'gc'>): Promise<Outcome> {
  const result = await workspace.gc(input);
  const line = done(`Freed ${bytes(result.freedBytes)}; the store now takes ${bytes(result.afterBytes)}`);
  return { result, warnings: result.warnings, lines: () => [line] };
}

async function du(
  workspace: Workspace,
  input: Input<'du'>,
  flags: CommonOptions & { top: number },
): Promise<void> {
  const usage = await workspace.du(input);
  await report(flags, usage, () => usageLines(usage, flags.top));
}

async function purge(
  workspace: Workspace,
  { paths, ...options }: Input<'purge'>,
  flags: CommonOptions & { yes?: boolean; force?: boolean },
): Promise<void> {
  const preview = await workspace.purge(paths, { ...options, preview: true });
  const question = `This removes ${purgeScope(preview)}. It cannot be undone. Go on?`;
  if (!(options.preview || flags.yes || flags.force || (await confirm(question))))
    throw new EpochfsError('NOTHING_TO_DO', 'not confirmed, so nothing was purged', 'answer y, or add --yes');
  const result = options.preview ? preview : await workspace.purge(paths, options);
  result.warnings.forEach(warn);
  await report(flags, result, () => purgeLines(result, workspace.path));
}

export function addSpaceCommands(program: Command): void {
  addOperation(
    program,
    'gc',
    { examples: ['gc', 'gc -w ~/code/app --json', 'gc --all'] },
    inOneOrAll(gc),
  ).addOption(allOption());
  addOperation(program, 'du', { examples: ['du', 'du --depth 3 --top 40'] }, inOpenWorkspace(du)).option(
    '--top <n>',
    'how many rows of each table to print',
    positiveInteger,
    15,
  );
  addOperation(
    program,
    'purge',
    { examples: ['purge .env', 'purge data/dump.sql --yes'], operands: ['paths'] },
    inOpenWorkspace(purge),
  )
    .option('-y, --yes', 'do not ask')
    .option('--force', 'the same as --yes');
}

import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { PruneResult } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { allOption, inOneOrAll, type Outcome } from '../each-workspace.js';
import { addOperation } from '../operation.js';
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

async function prune(workspace: Workspace, input: Input<'prune'>): Promise<Outcome> {
  const result = await workspace.prune(input);
  return { result, lines: () => lines(result) };
}

export function addPruneCommand(program: Command): void {
  const examples = [
    'prune --dry-run',
    'prune --keep 20',
    'prune --older-than 7d --session fix-login',
    'prune --all',
  ];
  addOperation(program, 'prune', { examples }, inOneOrAll(prune)).addOption(allOption());
}

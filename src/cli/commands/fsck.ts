import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { FsckResult, Problem } from '../../api/results/index.js';
import type { FsckOptions } from '../../sdk/options.js';
import type { Workspace } from '../../sdk/workspace.js';
import { allOption, inOneOrAll, type Outcome } from '../each-workspace.js';
import { addOperation } from '../operation.js';
import { bytes, color, count, done, plain } from '../terminal.js';

const NAMED = 10;

function some(label: string, names: string[]): string[] {
  const more = names.length > NAMED ? ` and ${names.length - NAMED} more` : '';
  return names.length === 0 ? [] : [`    ${label} ${names.slice(0, NAMED).map(plain).join(', ')}${more}`];
}

function problemLines({ message, paths, checkpoints, live }: Problem): string[] {
  return [
    `${color.red('✗')} ${plain(message)}`,
    ...some('paths:', paths),
    ...some('in:   ', [...(live ? ['the live tree'] : []), ...checkpoints]),
  ];
}

function nextStep({ problems }: FsckResult, { repair }: FsckOptions): string {
  return repair || problems.every(({ kind }) => kind === 'data')
    ? 'Unmount and mount again, which takes in each original that is still good. Replace the other damaged files, or roll back, and delete the checkpoints named. `epochfs export` copies out all that can be read.'
    : '`epochfs fsck --repair` mends what it can, and discards nothing that can be read.';
}

function lines(result: FsckResult, options: FsckOptions): string[] {
  const { ok, problems, omitted, checked, repaired } = result;
  const data = options.deep ? `, ${bytes(checked.bytes)} of data` : '';
  const scope = `${count(checked.checkpoints, 'checkpoint')}, ${count(checked.inodeVersions, 'file version')}${data}`;
  const verdict = ok
    ? [done(`No problems found (${scope})`)]
    : [`${count(problems.length + omitted, 'problem')} found (${scope}).`, nextStep(result, options)];
  return [
    ...repaired.map((what) => done(`Repair: ${plain(what)}`)),
    ...problems.flatMap(problemLines),
    ...verdict,
  ];
}

async function fsck(workspace: Workspace, input: Input<'fsck'>): Promise<Outcome> {
  const result = await workspace.fsck(input);
  if (!result.ok) process.exitCode = 1;
  return { result, warnings: result.warnings, lines: () => lines(result, input) };
}

const DETAILS = `After a repair it checks again. The exit code is 1 if problems remain.`;

export function addFsckCommand(program: Command): void {
  const examples = ['fsck', 'fsck --deep --json', 'fsck --repair -w ~/code/app', 'fsck --all'];
  addOperation(program, 'fsck', { details: DETAILS, examples }, inOneOrAll(fsck)).addOption(allOption());
}

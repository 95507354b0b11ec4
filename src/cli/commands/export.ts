import type { Command } from 'commander';
import type { Input } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { type CommonOptions, report } from '../command.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { bytes, count, done, plain, printError, warn } from '../terminal.js';

const MAX_WARNINGS = 20;

async function exportTree(
  workspace: Workspace,
  { ref, destination }: Input<'export'>,
  flags: CommonOptions,
): Promise<void> {
  const result = await workspace.export(ref, destination);
  const { ok, warnings, damaged } = result;
  warnings.slice(0, MAX_WARNINGS).forEach(warn);
  if (warnings.length > MAX_WARNINGS) warn(`and ${warnings.length - MAX_WARNINGS} more like these`);
  for (const { path, message } of damaged) printError(`cannot read ${path}: ${message}`);
  const size = `${count(result.entries, 'entry', 'entries')}, ${bytes(result.bytes)}`;
  const summary = `Exported ${plain(result.ref)} to ${plain(result.destination)} (${size})`;
  await report(flags, result, () => [
    ok
      ? done(summary)
      : `${summary}, without ${count(damaged.length, 'damaged path')}; see \`epochfs fsck --deep\``,
  ]);
  if (!ok) process.exitCode = 1;
}

const DETAILS = `The destination must lie outside every workspace and the state directory. Damaged files are left out
and named, with exit code 1.`;

export function addExportCommand(program: Command): void {
  const examples = ['export before-refactor /tmp/before', 'export live ~/rescued -w ~/code/app'];
  addOperation(
    program,
    'export',
    { details: DETAILS, examples, operands: ['ref', 'destination'] },
    inOpenWorkspace(exportTree),
  );
}

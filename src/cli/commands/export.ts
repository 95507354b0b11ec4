import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import type { ExportResult } from '../../api/results/index.js';
import { openWorkspace, report, wantsJson } from '../command.js';
import { addOperation, type Invocation } from '../operation.js';
import { bytes, count, done, plain, printError, standardOutput, warn } from '../terminal.js';

const MAX_WARNINGS = 20;

function printOmissions({ ok, warnings, damaged }: ExportResult): void {
  warnings.slice(0, MAX_WARNINGS).forEach(warn);
  if (warnings.length > MAX_WARNINGS) warn(`and ${warnings.length - MAX_WARNINGS} more like these`);
  for (const { path, message } of damaged) printError(`cannot read ${path}: ${message}`);
  if (!ok) process.exitCode = 1;
}

function summaryOf({ ok, ref, destination, entries, bytes: size, damaged }: ExportResult): string {
  const summary = `Exported ${plain(ref)} to ${plain(destination)} (${count(entries, 'entry', 'entries')}, ${bytes(size)})`;
  return ok
    ? done(summary)
    : `${summary}, without ${count(damaged.length, 'damaged path')}; see \`epochfs fsck --deep\``;
}

async function toStandardOutput({ command, flags, given }: Invocation<'export'>): Promise<void> {
  if (wantsJson(flags)) command.error('error: the archive and the JSON cannot both go to standard output');
  if (standardOutput().isTTY)
    command.error('error: an archive is not written to a terminal; redirect it, or name FILE.tar');
  const workspace = await openWorkspace(flags);
  await pipeline(workspace.exportStream(given.ref, { onEnd: printOmissions }), standardOutput(), {
    end: false,
  });
}

async function exportTree(invocation: Invocation<'export'>): Promise<void> {
  const { ref, destination, ...options } = invocation.given;
  if (destination === '-') return toStandardOutput(invocation);
  const result = await (await openWorkspace(invocation.flags)).export(ref, destination, options);
  printOmissions(result);
  await report(invocation.flags, result, () => [summaryOf(result)]);
}

const DETAILS = `The destination must lie outside every workspace and the state directory. A name that ends in a slash
is always a directory. An archive gets its name only when it is complete. Damaged files are left out and named, with
exit code 1.`;

export function addExportCommand(program: Command): void {
  const examples = [
    'export before-refactor /tmp/before',
    'export live ~/rescued -w ~/code/app',
    'export release-1 ~/release-1.tar',
    'export latest - | ssh build tar -x -C /srv/app',
  ];
  addOperation(
    program,
    'export',
    { details: DETAILS, examples, operands: ['ref', 'destination'] },
    exportTree,
  );
}

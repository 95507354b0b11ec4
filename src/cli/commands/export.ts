import type { Command } from 'commander';
import { addWorkspaceCommand, type CommonOptions, nonBlank, openWorkspace, report } from '../command.js';
import { bytes, count, done, plain, printError, warn } from '../terminal.js';

const MAX_WARNINGS = 20;

export function addExportCommand(program: Command): void {
  addWorkspaceCommand(program, 'export', 'Copy a checkpoint to a plain directory; this needs no FUSE', [
    'export before-refactor /tmp/before',
    'export live ~/rescued -w ~/code/app',
  ])
    .argument('<ref>', 'a name, a unique prefix, latest, or live', nonBlank)
    .argument('<dest>', 'a new or empty directory', nonBlank)
    .action(async (ref: string, destination: string, flags: CommonOptions) => {
      const result = await (await openWorkspace(flags)).export(ref, destination);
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
    });
}

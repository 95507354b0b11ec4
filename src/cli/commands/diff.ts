import type { Command } from 'commander';
import { changeLines } from '../changes.js';
import {
  addWorkspaceCommand,
  atMostOne,
  type CommonOptions,
  exactlyOne,
  nonBlank,
  openWorkspace,
  report,
} from '../command.js';

interface DiffFlags extends CommonOptions {
  from?: string;
  to?: string;
}

export function addDiffCommand(program: Command): void {
  addWorkspaceCommand(program, 'diff', 'Show the paths that differ between two states', [
    'diff latest',
    'diff turn-1 turn-2',
    'diff -f turn-1 -t turn-2 --json',
  ])
    .argument('[a]', 'the earlier checkpoint', nonBlank)
    .argument('[b]', 'the later one (default: the live tree)', nonBlank)
    .option('-f, --from <ref>', 'A, as an option', nonBlank)
    .option('-t, --to <ref>', 'B, as an option', nonBlank)
    .action(async (a: string | undefined, b: string | undefined, flags: DiffFlags, command: Command) => {
      const [from, to] = [
        exactlyOne(command, 'A or -f', [a, flags.from]),
        atMostOne(command, 'B and -t', [b, flags.to]),
      ];
      const changes = await (await openWorkspace(flags)).diff(from, to);
      await report(flags, { from, to: to ?? 'live', changes }, () => changeLines(changes));
    });
}

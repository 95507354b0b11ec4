import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { changeLines, patchLines, statLines } from '../changes.js';
import {
  addWorkspaceCommand,
  atMostOne,
  type CommonOptions,
  eachNonEmpty,
  nonBlank,
  openWorkspace,
  pathsFrom,
  report,
  wantsJson,
} from '../command.js';
import { warn } from '../terminal.js';

interface DiffFlags extends CommonOptions {
  from?: string;
  to?: string;
  session?: string;
  stat?: boolean;
  patch?: boolean;
  all?: boolean;
}

/** The parser drops the `--` that parts the checkpoints from the paths. */
function splitOperands(operands: string[]): [refs: string[], paths: string[]] {
  const dashes = process.argv.indexOf('--');
  const at = operands.length - (dashes < 0 ? 0 : process.argv.length - dashes - 1);
  return [operands.slice(0, at), operands.slice(at)];
}

/** Git would expand `'*.js'`. Here it matches nothing, which would look like no change. */
function warnOfPatterns(given: string[], resolved: string[]): void {
  for (const path of given.filter((path, at) => /[*?]/.test(path) && !existsSync(resolved[at]!)))
    warn(`'${path}' is taken as a path, not as a pattern`);
}

/** A terminal gets text that cannot drive it. A pipe or a file gets the exact bytes. */
async function printPatch(patch: Buffer, range: object, flags: DiffFlags): Promise<void> {
  for (const [note] of patch.toString('latin1').matchAll(/(?<=(?:^|\n)# )(?:oversized|damaged) file .*/g))
    warn(note);
  if (!wantsJson(flags) && !process.stdout.isTTY) return void process.stdout.write(patch);
  const result = {
    ...range,
    patch: patch.toString(),
    patchBytes: isUtf8(patch) ? undefined : patch.toString('base64'),
  };
  await report(flags, result, () => patchLines(result.patch));
}

export function addDiffCommand(program: Command): void {
  addWorkspaceCommand(program, 'diff', 'Show what differs between two states', [
    'diff latest',
    'diff turn-1 turn-2 --stat',
    'diff latest --patch -- src > change.patch',
    'diff --session A',
  ])
    .usage('[options] A [B] [-- PATH...]')
    .argument(
      '[operands...]',
      'the earlier checkpoint, then the later one (default: the live tree); after --, paths',
      eachNonEmpty,
    )
    .option('-f, --from <ref>', 'A, as an option', nonBlank)
    .option('-t, --to <ref>', 'B, as an option', nonBlank)
    .option('--session <id>', "only this session's changes; A defaults to where it began", nonBlank)
    .addOption(new Option('--stat', 'count added and removed lines').conflicts('patch'))
    .option('-p, --patch', 'print a patch that `git apply` accepts')
    .option('--all', 'with --stat, list what is in .git and ignored directories too')
    .action(async (operands: string[], flags: DiffFlags, command: Command) => {
      const [[a, b, ...extra], paths] = splitOperands(operands);
      const [from, to] = [
        atMostOne(command, 'A and -f', [a, flags.from]),
        atMostOne(command, 'B and -t', [b, flags.to]),
      ];
      if (extra.length > 0) command.error('error: too many checkpoints; put paths after --');
      if ((from ?? flags.session) === undefined) command.error('error: give A, -f or --session');
      const workspace = await openWorkspace(flags);
      const resolved = pathsFrom(workspace, paths);
      warnOfPatterns(paths, resolved);
      const [range, options] = [
        { from: from ?? null, to: to ?? 'live' },
        { ...flags, paths: resolved },
      ];
      if (flags.patch) return printPatch(await workspace.patch(from, to, options), range, flags);
      const print = async (result: object, lines: () => string[]): Promise<void> => {
        const isWhole = paths.length === 0 && flags.session === undefined;
        const extra =
          isWhole && from && to && ![from, to].includes('live')
            ? await (await import('../handoffs/records.js')).handoffDifference(workspace, from, to)
            : undefined;
        await report(flags, { ...range, ...result, handoff: extra?.handoff }, () => [
          ...lines(),
          ...(extra?.lines ?? []),
        ]);
      };
      if (flags.stat)
        return workspace.diffStat(from, to, options).then((stat) => print(stat, () => statLines(stat)));
      const changes = await workspace.diff(from, to, options);
      await print({ changes }, () => changeLines(changes));
    });
}

import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { LIVE } from '../../api/names.js';
import type { Input } from '../../api/operations/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { changeLines, patchLines, statLines } from '../changes.js';
import { atMostOne, openWorkspace, pathsFrom, report, splitAtDashes, wantsJson } from '../command.js';
import { handoffDifference } from '../handoffs/records.js';
import type { DiffJson } from '../json.js';
import { addOperation, type Invocation } from '../operation.js';
import { NO_PAGER, paged, type PagerFlags } from '../pager.js';
import { output, print, standardOutput, warn } from '../terminal.js';
import { eachNonEmpty } from '../values.js';

interface DiffFlags extends PagerFlags {
  stat?: boolean;
  patch?: boolean;
}

/** Git would expand `'*.js'`. Here it matches nothing, which would look like no change. */
function warnOfPatterns(given: string[], resolved: string[]): void {
  for (const path of given.filter((path, at) => /[*?]/.test(path) && !existsSync(resolved[at]!)))
    warn(`'${path}' is taken as a path, not as a pattern`);
}

function warnOfOmissions(patch: Buffer): void {
  for (const [note] of patch.toString('latin1').matchAll(/(?<=(?:^|\n)# )(?:oversized|damaged) file .*/g))
    warn(note);
}

/** A terminal gets text that cannot drive it. A pipe or a file gets the exact bytes. */
async function printPatch(pieces: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const bytes of pieces) {
    const piece = Buffer.from(bytes);
    warnOfOmissions(piece);
    if (standardOutput().isTTY) print(patchLines(piece.toString()));
    else output().write(piece);
    if (output().writableNeedDrain) await new Promise((resolve) => output().once('drain', resolve));
  }
}

function printPatchAsJson(patch: Buffer, range: DiffJson, flags: DiffFlags): Promise<void> {
  warnOfOmissions(patch);
  const patchBytes = isUtf8(patch) ? undefined : patch.toString('base64');
  return report<DiffJson>(flags, { ...range, patch: patch.toString(), patchBytes }, () => []);
}

/** The whole difference of two handoffs also has that of their claims and tests. */
async function printChanges(
  workspace: Workspace,
  input: Input<'diffStat'>,
  range: DiffJson,
  flags: DiffFlags,
): Promise<void> {
  const { from, to, all, ...options } = input;
  const stat = flags.stat ? await workspace.diffStat(from, to, { ...options, all }) : undefined;
  const changes = stat ? [] : await workspace.diff(from, to, options);
  const isWhole = options.paths!.length === 0 && options.session === undefined;
  const extra =
    isWhole && from && to && ![from, to].includes(LIVE)
      ? await handoffDifference(workspace, from, to)
      : undefined;
  await report<DiffJson>(flags, { ...range, ...(stat ?? { changes }), handoff: extra?.handoff }, () => [
    ...(stat ? statLines(stat) : changeLines(changes)),
    ...(extra?.lines ?? []),
  ]);
}

async function diff({ command, flags, given, inputFor }: Invocation<'diffStat', DiffFlags>): Promise<void> {
  const [[a, b, ...extra], typed] = splitAtDashes(command.args);
  const [from, to] = [
    atMostOne(command, 'A and -f', [a, given.from]),
    atMostOne(command, 'B and -t', [b, given.to]),
  ];
  if (extra.length > 0) command.error('error: too many checkpoints; put paths after --');
  if ((from ?? given.session) === undefined)
    command.error('error: name the state to compare with, as in `epochfs diff latest`, or give --session');
  const workspace = await openWorkspace(flags);
  const paths = pathsFrom(workspace, typed);
  warnOfPatterns(typed, paths);
  const [input, range] = [
    { ...inputFor(workspace), from, to, paths },
    { from: from ?? null, to: to ?? LIVE },
  ];
  if (!flags.patch) return printChanges(workspace, input, range, flags);
  const options = { session: input.session, paths, all: input.all };
  if (wantsJson(flags)) await printPatchAsJson(await workspace.patch(from, to, options), range, flags);
  else await printPatch(workspace.patchStream(from, to, options));
}

const DETAILS = `A and B are each a REF or live. B defaults to live, which needs the workspace to be mounted. With
--session, A may be left out. Between two handoffs, it also shows how HEAD, the tests and the claims
differ. A patch only names ignored files, unless you give --all or their paths. The exit code is 0
whether or not anything differs.`;

export function addDiffCommand(program: Command): void {
  const examples = [
    'diff latest',
    'diff turn-1 turn-2 --stat',
    'diff latest --patch -- src > change.patch',
    'diff --session A',
  ];
  const summary = 'Show what differs between two states';
  addOperation(
    program,
    'diffStat',
    { name: 'diff', summary, details: DETAILS, examples, omit: ['paths'] },
    paged(diff),
  )
    .usage('[options] A [B] [-- PATH...]')
    .argument(
      '[operands...]',
      'the earlier checkpoint, then the later one (default: the live tree); after --, paths',
      eachNonEmpty,
    )
    .addOption(new Option('--stat', 'count added and removed lines').conflicts('patch'))
    .option('-p, --patch', 'print a patch that `git apply` accepts')
    .option(...NO_PAGER);
}

/** show, cat and watch. */
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { type Input, operations } from '../../api/operations/index.js';
import type { CheckpointDescription } from '../../api/results/index.js';
import type { Workspace } from '../../sdk/workspace.js';
import { checkpointStatLines, describeHead } from '../changes.js';
import { type CommonOptions, report, snakeCase, wantsJson } from '../command.js';
import { handoffLines } from '../handoffs/records.js';
import type { CommandJson } from '../json.js';
import { addOperation, inOpenWorkspace } from '../operation.js';
import { refusalLines } from '../rules.js';
import { color, localTime, plain, printJson, standardOutput } from '../terminal.js';

function showLines(checkpoint: CheckpointDescription): string[] {
  const {
    name,
    createdAt,
    kind,
    pinned,
    parent,
    session,
    turn,
    edge,
    only,
    gitHead,
    message,
    metadata,
    changes,
  } = checkpoint;
  const fields = {
    Created: localTime(createdAt),
    Kind: pinned ? `${kind}, pinned` : kind,
    Label: checkpoint.handoff?.label,
    Parent: parent,
    Session:
      turn === null
        ? session
        : `${session}, ${edge ? `${edge} of` : 'during'} turn ${turn}${checkpoint.cutShort ? ', cut short' : ''}`,
    Only: only?.join(', '),
    Git: gitHead && describeHead(gitHead),
    Metadata: metadata === null ? null : JSON.stringify(metadata),
  };
  return [
    color.bold(plain(name)),
    ...Object.entries(fields).flatMap(([label, value]) =>
      value ? `${`${label}:`.padEnd(10)}${plain(value)}` : [],
    ),
    ...(message ? ['', ...message.split(/\r?\n/).map((line) => `    ${plain(line)}`)] : []),
    ...(parent === null ? [] : ['', ...checkpointStatLines(changes, session)]),
    ...(checkpoint.refused ? ['', ...refusalLines(checkpoint.refused)] : []),
  ];
}

async function show(
  workspace: Workspace,
  { ref, ...options }: Input<'show'>,
  flags: CommonOptions,
): Promise<void> {
  const checkpoint = await workspace.show(ref, options);
  if (!checkpoint.handoff) return report(flags, checkpoint, () => showLines(checkpoint));
  const handoff = { ...checkpoint.handoff, ...(await workspace.handoff(checkpoint.name)) };
  await report(flags, { ...checkpoint, handoff }, () => [...showLines(checkpoint), ...handoffLines(handoff)]);
}

async function cat(workspace: Workspace, { ref, path }: Input<'read'>, flags: CommonOptions): Promise<void> {
  const options = { follow: true };
  if (!wantsJson(flags))
    return pipeline(workspace.readStream(ref, path, options), standardOutput(), { end: false });
  const content = await workspace.readFile(ref, path, options);
  printJson({
    ref,
    path,
    size: content.length,
    base64: content.toString('base64'),
  } satisfies CommandJson['cat']);
}

async function watch(workspace: Workspace): Promise<void> {
  // Standing in the workspace would stop it from being unmounted.
  process.chdir('/');
  for await (const event of workspace.watch()) printJson(snakeCase(event), 0);
}

export function addShowCommands(program: Command): void {
  addOperation(
    program,
    'show',
    { examples: ['show latest', 'show turn-3 --json'], operands: ['ref'] },
    inOpenWorkspace(show),
  );
  addOperation(
    program,
    'read',
    { name: 'cat', examples: ['cat before-refactor src/app.ts'], operands: ['ref', 'path'] },
    inOpenWorkspace(cat),
  );
  const summary = `${operations.watch.summary} as JSON lines`;
  addOperation(program, 'watch', { summary, examples: ['watch'] }, inOpenWorkspace(watch));
}

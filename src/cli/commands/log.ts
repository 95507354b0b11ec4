import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import type { CheckpointDescription, FileVersion, LogEntry, Workspace } from '../../sdk/index.js';
import { describeHead, statLines } from '../changes.js';
import {
  addWorkspaceCommand,
  atMostOne,
  type CommonOptions,
  nonBlank,
  openWorkspace,
  pathsFrom,
  report,
  snakeCase,
  wantsJson,
} from '../command.js';
import { drawGraph } from '../graph.js';
import { gistOf, NO_HANDOFFS } from '../handoffs/gist.js';
import { brief, bytes, color, localTime, plain, printJson, table } from '../terminal.js';

function logLines(entries: LogEntry[], here: string): string[] {
  if (entries.length === 0) return ['No checkpoints yet. Take one with `epochfs checkpoint`.'];
  const nodes = entries
    .map((entry) => ({ ...entry, id: entry.epoch, parent: entry.parentEpoch }))
    .sort((a, b) => b.id - a.id);
  const graph = drawGraph(nodes, ({ heads, abandoned }) =>
    heads.includes(here) ? color.green('@') : abandoned ? color.dim('○') : '●',
  );
  return nodes.map(({ name, createdAt, session, pinned, fork, heads, abandoned, message, handoff }, i) => {
    const labels = [
      ...heads.map((path) => (path === here ? 'you are here' : `head of ${path}`)),
      ...(fork && !heads.includes(fork) ? [`in ${fork}`] : []),
      ...(abandoned ? ['abandoned'] : []),
      ...(pinned ? ['pinned'] : []),
      ...(session === null ? [] : [`session ${session}`]),
      ...(handoff?.startsLine ? [`continues ${handoff.parent}`] : []),
    ];
    const parts = [
      color.bold(plain(name)),
      color.dim(localTime(createdAt)),
      labels.length > 0 ? color.cyan(`(${plain(labels.join(', '))})`) : '',
      handoff ? gistOf(handoff) : brief(message),
    ];
    return graph[i] + parts.filter(Boolean).join('  ');
  });
}

/** The tree of the lines of work, in which each handoff hangs on the one that it continues. */
function handoffLogLines(entries: LogEntry[], here: string): string[] {
  if (entries.length === 0) return [NO_HANDOFFS];
  const ranks = new Map(entries.map(({ name }, rank) => [name, rank]));
  const rehung = entries.map((entry, rank) => ({
    ...entry,
    epoch: rank,
    parentEpoch: ranks.get(entry.handoff!.parent ?? '') ?? null,
  }));
  return logLines(rehung, here);
}

function versionCells({ checkpoint, change, size }: FileVersion): string[] {
  const created = checkpoint ? localTime(checkpoint.createdAt) : 'now';
  return [
    plain(checkpoint?.name ?? 'live'),
    created,
    change.kind,
    size === null || change.type === 'directory' ? '-' : bytes(size),
    brief(checkpoint?.message ?? null),
  ];
}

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
    Session: turn === null ? session : `${session}, ${edge} of turn ${turn}`,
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
    ...(parent === null ? [] : ['', ...statLines(changes)]),
  ];
}

async function printFile(
  workspace: Workspace,
  ref: string,
  path: string,
  flags: CommonOptions,
): Promise<void> {
  if (!wantsJson(flags)) return pipeline(workspace.readStream(ref, path), process.stdout, { end: false });
  const content = await workspace.readFile(ref, path);
  printJson({ ref, path, size: content.length, base64: content.toString('base64') });
}

export function addLogCommands(program: Command): void {
  addWorkspaceCommand(program, 'log', "Draw the tree of checkpoints, or list one file's versions", [
    'log',
    'log src/app.ts',
  ])
    .argument('[path]', 'a file', nonBlank)
    .option('--handoffs', 'draw only the handoffs, each below those that continue it')
    .action(
      async (path: string | undefined, flags: CommonOptions & { handoffs?: true }, command: Command) => {
        atMostOne<unknown>(command, 'PATH and --handoffs', [path, flags.handoffs]);
        const workspace = await openWorkspace(flags);
        if (path === undefined) {
          const entries = (await workspace.log()).filter(({ handoff }) => !flags.handoffs || handoff);
          const draw = flags.handoffs ? handoffLogLines : logLines;
          return report(flags, entries, () => draw(entries, workspace.path));
        }
        const versions = await workspace.fileLog(pathsFrom(workspace, [path])[0]!);
        await report(flags, versions, () =>
          table(
            ['CHECKPOINT', 'CREATED', 'CHANGE', 'SIZE', 'MESSAGE'],
            versions.toReversed().map(versionCells),
          ),
        );
      },
    );

  addWorkspaceCommand(program, 'show', 'Describe a checkpoint, and what changed since its parent', [
    'show latest',
    'show turn-3 --json',
  ])
    .argument('[ref]', 'a name, a unique prefix, or latest', nonBlank, 'latest')
    .option('--all', 'list the changes in .git and ignored directories too')
    .action(async (ref: string, flags: CommonOptions & { all?: boolean }) => {
      const workspace = await openWorkspace(flags);
      const checkpoint = await workspace.show(ref, flags);
      if (!checkpoint.handoff) return report(flags, checkpoint, () => showLines(checkpoint));
      const handoff = { ...checkpoint.handoff, ...(await workspace.handoff(checkpoint.name)) };
      const { handoffLines } = await import('../handoffs/records.js');
      await report(flags, { ...checkpoint, handoff }, () => [
        ...showLines(checkpoint),
        ...handoffLines(handoff),
      ]);
    });

  addWorkspaceCommand(program, 'cat', 'Print a file as a checkpoint has it', [
    'cat before-refactor src/app.ts',
  ])
    .argument('<ref>', 'a name, a unique prefix, latest or live', nonBlank)
    .argument('<path>', 'the file', nonBlank)
    .action(async (ref: string, path: string, flags: CommonOptions) => {
      const workspace = await openWorkspace(flags);
      await printFile(workspace, ref, pathsFrom(workspace, [path])[0]!, flags);
    });

  addWorkspaceCommand(program, 'watch', 'Stream checkpoints, rollbacks and changed paths as JSON lines', [
    'watch',
  ]).action(async (flags: CommonOptions) => {
    const workspace = await openWorkspace(flags);
    // Standing in the workspace would stop it from being unmounted.
    process.chdir('/');
    for await (const event of workspace.watch()) printJson(snakeCase(event), 0);
  });
}

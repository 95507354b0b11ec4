import type { Command } from 'commander';
import type { FileVersion, LogEntry } from '../../api/results/index.js';
import { otherWriters } from '../changes.js';
import { atMostOne, openWorkspace, pathsFrom, report } from '../command.js';
import { drawGraph } from '../graph.js';
import { handoffSummary, NO_HANDOFFS } from '../handoffs/summary.js';
import { addOperation, type Invocation } from '../operation.js';
import { brief, bytes, color, localTime, plain, table } from '../terminal.js';
import { nonBlank } from '../values.js';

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
      handoff ? handoffSummary(handoff) : brief(message),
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

/** A prompt stands only beside a change that its session had a part in. */
function messageCell({ checkpoint, change }: Omit<FileVersion, 'size'>): string {
  const { session = null, message = null } = checkpoint ?? {};
  const others = otherWriters(change, session);
  const isOwn = change.sessions?.includes(session) ?? true;
  return [isOwn && brief(message), others && color.dim(`(${others})`)].filter(Boolean).join(' ');
}

function versionCells({ checkpoint, change, size }: FileVersion): string[] {
  const created = checkpoint ? localTime(checkpoint.createdAt) : 'now';
  return [
    plain(checkpoint?.name ?? 'live'),
    created,
    change.kind,
    size === null || change.type === 'directory' ? '-' : bytes(size),
    messageCell({ checkpoint, change }),
  ];
}

async function log({ command, flags }: Invocation<'log', { handoffs?: true }>): Promise<void> {
  const [path] = command.args;
  atMostOne<unknown>(command, 'PATH and --handoffs', [path, flags.handoffs]);
  const workspace = await openWorkspace(flags);
  if (path === undefined) {
    const entries = (await workspace.log()).filter(({ handoff }) => !flags.handoffs || handoff);
    return report(flags, entries, () =>
      (flags.handoffs ? handoffLogLines : logLines)(entries, workspace.path),
    );
  }
  const versions = await workspace.fileLog(pathsFrom(workspace, [path])[0]!);
  await report(flags, versions, () =>
    table(['CHECKPOINT', 'CREATED', 'CHANGE', 'SIZE', 'MESSAGE'], versions.toReversed().map(versionCells)),
  );
}

const DETAILS = `The newest comes first, and forks are included. @ marks where you are, and ○ an abandoned line.`;

export function addLogCommand(program: Command): void {
  const summary = "Draw the tree of checkpoints, or list one file's versions";
  addOperation(program, 'log', { summary, details: DETAILS, examples: ['log', 'log src/app.ts'] }, log)
    .argument('[path]', 'a file', nonBlank)
    .option('--handoffs', 'draw only the handoffs, each below those that continue it');
}

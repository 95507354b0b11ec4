import { type Command, Option } from 'commander';
import type { LogEntry } from '../../api/results/index.js';
import { atMostOne, openWorkspace, pathsFrom, report } from '../command.js';
import { deletedLines, versionLines } from '../files.js';
import { drawGraph } from '../graph.js';
import { handoffSummary, NO_HANDOFFS } from '../handoffs/summary.js';
import { addOperation, type Invocation } from '../operation.js';
import { NO_PAGER, paged } from '../pager.js';
import { brief, color, localTime, plain } from '../terminal.js';
import { nonBlank } from '../values.js';

function logLines(entries: LogEntry[], here: string): string[] {
  if (entries.length === 0) return ['No checkpoints yet. Take one with `epochfs checkpoint`.'];
  const nodes = entries
    .map((entry) => ({ ...entry, id: entry.epoch, parent: entry.parentEpoch }))
    .sort((a, b) => b.id - a.id);
  const graph = drawGraph(nodes, ({ heads, abandoned }) =>
    heads.includes(here) ? color.green('@') : abandoned ? color.dim('○') : '●',
  );
  return nodes.map(
    ({ name, createdAt, session, pinned, fork, heads, abandoned, machine, message, handoff }, i) => {
      const labels = [
        ...heads.map((path) => (path === here ? 'you are here' : `head of ${path}`)),
        ...(fork && !heads.includes(fork) ? [`in ${fork}`] : []),
        ...(abandoned ? ['abandoned'] : []),
        ...(machine ? [`from ${machine}`] : []),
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
    },
  );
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

interface LogFlags {
  handoffs?: true;
  deleted?: true;
  all?: true;
  patch?: true;
}

async function log({ command, flags }: Invocation<'log', LogFlags>): Promise<void> {
  const [typed] = command.args;
  atMostOne<unknown>(command, 'PATH and --handoffs', [typed, flags.handoffs]);
  if (flags.patch && typed === undefined) command.error('error: --patch needs a PATH');
  if (flags.all && !flags.deleted) command.error('error: --all needs --deleted');
  const workspace = await openWorkspace(flags);
  const [path] = pathsFrom(workspace, command.args);
  if (flags.deleted) {
    const deleted = await workspace.deleted({ path, all: flags.all });
    return report(flags, deleted, () => deletedLines(deleted));
  }
  if (path === undefined) {
    const entries = (await workspace.log()).filter(({ handoff }) => !flags.handoffs || handoff);
    return report(flags, entries, () =>
      (flags.handoffs ? handoffLogLines : logLines)(entries, workspace.path),
    );
  }
  const versions = await workspace.fileLog(path, { moments: true, patch: flags.patch });
  await report(flags, versions, () => versionLines(versions));
}

const DETAILS = `The newest comes first, and forks are included. @ marks where you are, and ○ an abandoned line. A file's
versions include those that no checkpoint has, and follow it through renames.`;

export function addLogCommand(program: Command): void {
  const summary = "Draw the tree of checkpoints, or list one file's versions, or what has been deleted";
  const examples = ['log', 'log -p src/app.ts', 'log --deleted'];
  addOperation(program, 'log', { summary, details: DETAILS, examples }, paged(log))
    .argument('[path]', 'a file; with --deleted, a directory', nonBlank)
    .option('-p, --patch', "show what each of the file's versions changed")
    .addOption(
      new Option('--deleted', 'list what has gone, and can be recovered').conflicts(['patch', 'handoffs']),
    )
    .option('--all', 'with --deleted, also what was in .git and in ignored directories')
    .option('--handoffs', 'draw only the handoffs, each below those that continue it')
    .option(...NO_PAGER);
}

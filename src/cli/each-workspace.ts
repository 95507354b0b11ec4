/** `--all`, for the commands that look after one workspace at a time. */
import { Option } from 'commander';
import type { Input, OperationName } from '../api/operations/index.js';
import { toFailure } from '../api/wire.js';
import { Workspace } from '../sdk/workspace.js';
import { toEpochfsError } from '../system/errors.js';
import { type CommonOptions, openWorkspace, report, wantsJson } from './command.js';
import type { Invocation } from './operation.js';
import { color, plain, print, printError, warn } from './terminal.js';

/** What a command has to say of one workspace. */
export interface Outcome {
  result: object;
  warnings?: string[];
  lines: () => string[] | Promise<string[]>;
}

type Task = (workspace: Workspace) => Promise<Outcome>;

export function allOption(): Option {
  const help = 'every workspace in turn; one that fails does not stop the rest, and gives exit code 1';
  return new Option('--all', help).conflicts('workspace');
}

/** Prints as it goes, and returns the workspace's part of the JSON. */
async function visit(workspace: Workspace, task: Task, flags: CommonOptions): Promise<object> {
  const { id: wsId, path } = workspace;
  try {
    const { result, warnings = [], lines } = await task(workspace);
    for (const warning of warnings) warn(`${path}: ${warning}`);
    if (!wantsJson(flags))
      print([color.bold(plain(path)), ...(await lines()).map((line) => line && `  ${line}`)]);
    return { wsId, path, ...result };
  } catch (caught) {
    const error = toFailure(toEpochfsError(caught));
    printError(`${path}: ${error.message}`, error.hint);
    process.exitCode = 1;
    return { wsId, path, error };
  } finally {
    await workspace.close();
  }
}

async function visitAll(task: Task, flags: CommonOptions): Promise<void> {
  const workspaces = (await Workspace.all()).sort((a, b) => (a.path < b.path ? -1 : 1));
  const results: object[] = [];
  for (const workspace of workspaces) results.push(await visit(workspace, task, flags));
  await report(flags, results, () => (results.length === 0 ? ['There is no workspace.'] : []));
}

/** Like `inOpenWorkspace`, for a command that has `allOption`. */
export function inOneOrAll<Name extends OperationName>(
  action: (workspace: Workspace, input: Input<Name>) => Promise<Outcome>,
): (invocation: Invocation<Name, { all?: boolean }>) => Promise<void> {
  return async ({ flags, inputFor }) => {
    const task: Task = (workspace) => action(workspace, inputFor(workspace));
    if (flags.all) return visitAll(task, flags);
    const { result, warnings = [], lines } = await task(await openWorkspace(flags));
    warnings.forEach(warn);
    await report(flags, result, lines);
  };
}

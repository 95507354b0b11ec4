/** What all commands share: their common options, opening a workspace, and the two output formats. */
import { basename, dirname, join, resolve } from 'node:path';
import { isatty } from 'node:tty';
import { type Command, Option } from 'commander';
import { spelled } from '../api/operation.js';
import { canonical, currentDirectory } from '../home/paths.js';
import { Workspace } from '../sdk/workspace.js';
import { isWithin } from '../system/mounts.js';
import { ancestorsOf } from '../system/processes.js';
import { expandTilde } from '../system/tilde.js';
import { print, printJson } from './terminal.js';
import { hostPath, oneOf } from './values.js';

export interface CommonOptions {
  format?: string;
  json?: boolean;
  workspace?: string;
}

export function addCommand(parent: Command, usage: string, summary: string, examples: string[]): Command {
  return parent
    .command(usage)
    .description(summary)
    .addOption(oneOf(new Option('--format <format>', 'how to print the result'), ['table', 'text', 'json']))
    .option('--json', 'short for --format json')
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  epochfs ${example}`).join('\n')}`);
}

/** Adds sentences to the command's own help. The list of commands still shows only its summary. */
export function explain(command: Command, details: string): Command {
  const summary = command.description();
  return command.summary(summary).description(`${summary}. ${details.replaceAll('\n', ' ')}`);
}

/** A command that works on one workspace. */
export function addWorkspaceCommand(
  parent: Command,
  usage: string,
  summary: string,
  examples: string[],
  help = 'the workspace (default: the one that holds the current directory)',
): Command {
  return addCommand(parent, usage, summary, examples).option('-w, --workspace <dir|id>', help, hostPath);
}

/** The one value that was given in any of several ways. Anything else is bad usage. */
export function exactlyOne<T>(command: Command, ways: string, values: (T | undefined)[]): T {
  return atMostOne(command, ways, values) ?? command.error(`error: give ${ways}`);
}

export function atMostOne<T>(command: Command, ways: string, values: (T | undefined)[]): T | undefined {
  const given = values.filter((value) => value !== undefined);
  return given.length > 1 ? command.error(`error: give only one of ${ways}`) : given[0];
}

/** The parser drops the `--` that parts two kinds of operands. */
export function splitAtDashes(operands: string[]): [before: string[], after: string[]] {
  const dashes = process.argv.indexOf('--');
  const at = operands.length - (dashes < 0 ? 0 : process.argv.length - dashes - 1);
  return [operands.slice(0, at), operands.slice(at)];
}

export function wantsJson(options: CommonOptions): boolean {
  return options.json === true || options.format === 'json';
}

/** The SDK's field names as the JSON output has them. A user's metadata is left as it is. */
export function snakeCase(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(snakeCase);
  if (typeof value !== 'object' || value === null) return value;
  const rename = ([key, field]: [string, unknown]): [string, unknown] => [
    spelled(key, '_'),
    key === 'metadata' ? field : snakeCase(field),
  ];
  return Object.fromEntries(Object.entries(value).map(rename));
}

export async function report<Json>(
  options: CommonOptions,
  result: Json,
  lines: () => string[] | Promise<string[]>,
): Promise<void> {
  if (wantsJson(options)) printJson(snakeCase(result));
  else print(await lines());
}

export function openWorkspace(options: CommonOptions): Promise<Workspace> {
  return Workspace.open(options.workspace);
}

/**
 * Relative paths start at the current directory if that is in the workspace, and otherwise at its root. A `~` is the
 * home directory only where that leads into the workspace, so a file that has this name can still be named.
 */
export function pathsFrom(workspace: Pick<Workspace, 'path'>, paths: string[]): string[] {
  const cwd = currentDirectory();
  const base = isWithin(workspace.path, cwd) ? cwd : workspace.path;
  return paths.map((path) => {
    const expanded = expandTilde(path);
    const leadsInside = expanded !== path && isWithin(workspace.path, canonical(expanded));
    const absolute = path && resolve(base, leadsInside ? expanded : path);
    return !path || isWithin(workspace.path, absolute)
      ? absolute
      : join(canonical(dirname(absolute)), basename(absolute));
  });
}

/** At a terminal, the shell that ran us may stand in the directory: its user is told to enter it again. */
export function exemptProcesses(): number[] {
  return isatty(0) ? ancestorsOf(process.pid) : [];
}

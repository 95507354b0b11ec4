/**
 * Our entries in the settings of harnesses that run command hooks and MCP servers. They go in the user's
 * settings, since a project's would be rolled back.
 */
import { isDeepStrictEqual } from 'node:util';
import { epochfsCommand } from '../../system/package.js';
import { shellQuote } from '../../system/shell.js';
import type { Dialect } from '../hooks/dialect.js';
import type { Part } from './installer.js';
import { appendJson, getJson, removeJson, removeJsonElements, setJson } from '../../system/json-edits.js';
import { getToml, removeToml, setToml, type TomlPath } from './toml.js';

/** What a part does to a file's text. */
export type Entries = Pick<Part, 'add' | 'remove'>;

export interface HookGroup {
  matcher?: string;
  hooks: { type: 'command'; command: string; name?: string; timeout?: number }[];
}

/** Ours are known by the script that they run, wherever an earlier install had it. */
const OUR_HOOK = /\/dist\/bin\/epochfs\.cjs'? hook /;
const OUR_SCRIPT = /\/dist\/bin\/epochfs\.cjs$/;

/** `tail` is shell text that follows the command. */
export function hookGroup(args: string[], extra: object = {}, tail = ''): HookGroup {
  const command = epochfsCommand('hook', ...args).map(shellQuote);
  return { hooks: [{ type: 'command', command: command.join(' ') + tail, ...extra }] };
}

/** A hook for each event that the harness reports. The one before tools is there only with a `matcher`. */
export function groupsFor(
  { runtime, events }: Dialect,
  matcher: string | undefined,
  group = hookGroup([runtime]),
): Record<string, HookGroup> {
  const groups = Object.entries(events).flatMap(([event, type]) => {
    if (type !== 'before-tool') return [[event, group] as const];
    return matcher === undefined ? [] : [[event, { matcher, ...group }] as const];
  });
  return Object.fromEntries(groups);
}

export function restartStep(program: string): string {
  return `Restart the agent. In a project that is not mounted, start it with \`epochfs run -- ${program}\`.`;
}

function isOurHook(hook: unknown): boolean {
  return OUR_HOOK.test(String((hook as { command?: unknown } | null)?.command));
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

const hooksOf = (group: unknown): unknown[] => listOf((group as Partial<HookGroup> | null)?.hooks);
const hasOurs = (group: unknown): boolean => hooksOf(group).some(isOurHook);
const isOurGroup = (group: unknown): boolean => hasOurs(group) && hooksOf(group).every(isOurHook);

/** Where our group stands among an event's, or -1. */
export function ourGroupIndex(text: string | undefined, event: string): number {
  return listOf(getJson(text, ['hooks', event])).findIndex(hasOurs);
}

/** The user may have put a hook of their own into our group. */
function withoutOurs(text: string, event: string): string {
  const rest = removeJsonElements(text, ['hooks', event], isOurGroup);
  return listOf(getJson(rest, ['hooks', event])).reduce<string>(
    (text, _, index) => removeJsonElements(text, ['hooks', event, index, 'hooks'], isOurHook),
    rest,
  );
}

/** An outdated group is replaced where it stands: Codex keeps the user's trust in each hook by its position. */
function withGroup(text: string, event: string, wanted: HookGroup | undefined): string {
  if (!wanted) return withoutOurs(text, event);
  const groups = listOf(getJson(text, ['hooks', event]));
  const [ours, second] = groups.filter(hasOurs);
  if (ours && !second) {
    const isCurrent = isDeepStrictEqual(hooksOf(ours).filter(isOurHook), wanted.hooks);
    if (isCurrent && (ours as HookGroup).matcher === wanted.matcher) return text;
    if (isOurGroup(ours)) return setJson(text, ['hooks', event, groups.indexOf(ours)], wanted);
  }
  return appendJson(withoutOurs(text, event), ['hooks', event], wanted);
}

/** A group for each of these events, and none for any other. */
export function hookEntries(groups: Record<string, HookGroup>): Entries {
  const eventsIn = (text: string): string[] => Object.keys(getJson(text, ['hooks']) ?? {});
  return {
    add: (text = '') =>
      [...new Set([...Object.keys(groups), ...eventsIn(text)])].reduce(
        (text, event) => withGroup(text, event, groups[event]),
        text,
      ),
    remove: (text) => eventsIn(text).reduce(withoutOurs, text),
  };
}

function isOurServer(server: unknown): boolean {
  return OUR_SCRIPT.test(String(listOf((server as { args?: unknown } | null | undefined)?.args)[0]));
}

function replacementServer(old: unknown): { command: string; args: string[] } {
  if (old !== undefined && old !== null && !isOurServer(old))
    throw new Error('it has an MCP server named epochfs that `plugin install` did not add');
  const [command, ...args] = epochfsCommand('mcp');
  return { command, args };
}

const JSON_SERVER = ['mcpServers', 'epochfs'];
const TOML_SERVER: TomlPath = ['mcp_servers', 'epochfs'];

/** Settings that the user has added to the server stay until it is removed. */
export const jsonServerEntry: Entries = {
  add(text) {
    const old = getJson(text, JSON_SERVER);
    return setJson(text, JSON_SERVER, { ...(old as object | undefined), ...replacementServer(old) });
  },
  remove: (text) => (isOurServer(getJson(text, JSON_SERVER)) ? removeJson(text, JSON_SERVER) : text),
};

/** For a harness that keeps both in one file. */
export function hooksAndServer(path: string, groups: Record<string, HookGroup>): Part {
  const hooks = hookEntries(groups);
  return {
    what: 'hooks and MCP server',
    path,
    add: (text) => jsonServerEntry.add(hooks.add(text)),
    remove: (text) => hooks.remove(jsonServerEntry.remove(text)!),
  };
}

/** Codex gives a server only the variables that are named. */
export const tomlServerEntry: Entries = {
  add(text = '') {
    const old = getToml(text, TOML_SERVER);
    const variables = new Set([...listOf(old?.env_vars), 'EPOCHFS_HOME', 'XDG_DATA_HOME']);
    return setToml(text, TOML_SERVER, { ...replacementServer(old), env_vars: [...variables] });
  },
  remove: (text) => (isOurServer(getToml(text, TOML_SERVER)) ? removeToml(text, TOML_SERVER) : text),
};

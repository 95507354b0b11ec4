/** The runtimes claude-code, codex and gemini. Their settings are the user's, since a project's would be rolled back. */
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { HARNESSES } from '../harnesses/index.js';
import { hookGroup, type HookGroup, hooksShare, jsonServerShare, tomlServerShare } from './command-hooks.js';
import { tryEdit } from './files.js';
import { getJson, type JsonPath } from './json.js';
import { ownFile, type Part, type Runtime } from './runtime.js';
import { getToml } from './toml.js';

const MARK = 'Added by `epochfs plugin install`';
const SUMMARIES = {
  undo: 'Take back what the last turn did to the files, shell commands included',
  redo: 'Bring back the files that the last undo took away',
};
const COMMANDS = ['undo', 'redo'] as const;
const START = 'Restart the agent. In a project that is not mounted, start it with `epochfs run -- AGENT`.';

type Command = (typeof COMMANDS)[number];

function directoryFrom(variable: string, otherwise: string): string {
  return resolve(process.env[variable] || otherwise);
}

function textAt(path: string): string | undefined {
  return tryEdit(path, (text) => text)[0]?.replace(/^\ufeff/, '');
}

/** A hook for each event that the harness reports. The one before tools is there only with a `matcher`. */
function groupsFor(runtime: string, matcher: string | undefined, extra?: object): Record<string, HookGroup> {
  const group = hookGroup([runtime], extra);
  const groups = Object.entries(HARNESSES.get(runtime)!.events).flatMap(([event, type]) => {
    if (type !== 'before-tool') return [[event, group] as const];
    return matcher === undefined ? [] : [[event, { matcher, ...group }] as const];
  });
  return Object.fromEntries(groups);
}

function switchedOff(path: string, setting: JsonPath, off: boolean): string[] {
  if (getJson(textAt(path), setting) !== off) return [];
  return [`No checkpoint will be taken while ${setting.join('.')} is ${off} in ${path}.`];
}

const claudeHome = (): string => directoryFrom('CLAUDE_CONFIG_DIR', join(homedir(), '.claude'));

/** The hook answers the command, so the model reads this only if the hook did not run. */
function claudeCommand(command: Command): Part {
  const content = `---
# ${MARK}
description: ${SUMMARIES[command]} (epochfs)
argument-hint: "[steps] [--force]"
disable-model-invocation: true
---
Change nothing. Tell the user that the epochfs hook did not run, so no file was restored, and that \`epochfs plugin status --runtime claude-code\` checks the installation.
`;
  return ownFile(`/${command}-files`, join(claudeHome(), 'commands', `${command}-files.md`), content, MARK);
}

export const claudeCode: Runtime = {
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(Bash|Edit|MultiEdit|Write|NotebookEdit|mcp__.*)$' : undefined;
    const state = join(directoryFrom('CLAUDE_CONFIG_DIR', homedir()), '.claude.json');
    return [
      {
        what: 'hooks',
        path: join(claudeHome(), 'settings.json'),
        ...hooksShare(groupsFor('claude-code', writers)),
      },
      { what: 'MCP server', path: state, ...jsonServerShare },
      ...COMMANDS.map(claudeCommand),
    ];
  },
  notes: () => [
    ...switchedOff(join(claudeHome(), 'settings.json'), ['disableAllHooks'], true),
    START.replace('AGENT', 'claude'),
    'Its /undo is taken, so ours are /undo-files and /redo-files.',
  ],
};

const codexFile = (name: string): string =>
  join(directoryFrom('CODEX_HOME', join(homedir(), '.codex')), name);

export const codex: Runtime = {
  parts({ beforeTools }) {
    const matcher = '^(Bash|apply_patch|mcp__.*)$';
    const groups = {
      ...groupsFor('codex', matcher),
      ...(beforeTools ? {} : { PreToolUse: { matcher, ...hookGroup(['codex', '--bind-only']) } }),
      // The most that it allows for this event.
      Interrupt: hookGroup(['codex'], { timeout: 3 }),
    };
    return [
      { what: 'hooks', path: codexFile('hooks.json'), ...hooksShare(groups) },
      { what: 'MCP server', path: codexFile('config.toml'), ...tomlServerShare },
    ];
  },
  notes() {
    const path = codexFile('config.toml');
    const enabled: unknown = getToml(textAt(path) ?? '', ['features', 'hooks']);
    return [
      ...(enabled === false ? [`No checkpoint will be taken while features.hooks is false in ${path}.`] : []),
      START.replace('AGENT', 'codex'),
      'Codex runs no hook until you trust it. It asks at its next start, and under /hooks.',
      'It takes no new slash commands, so type `epochfs undo` or `epochfs redo` as a prompt.',
    ];
  },
};

const geminiFile = (name: string): string =>
  join(directoryFrom('GEMINI_CLI_HOME', homedir()), '.gemini', name);

/** It keeps the name that it has, and otherwise takes the first that is free. */
function geminiCommand(command: Command): Part {
  const paths = [command, `${command}-files`].map((name) => geminiFile(`commands/${name}.toml`));
  const path =
    paths.find((path) => textAt(path)?.includes(MARK)) ??
    paths.find((path) => textAt(path) === undefined) ??
    paths[0]!;
  const content = `# ${MARK}. Its hook answers this prompt.
description = "${SUMMARIES[command]} (epochfs)"
prompt = "epochfs:${command} {{args}}"
`;
  return ownFile(`/${basename(path, '.toml')}`, path, content, MARK);
}

export const gemini: Runtime = {
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(run_shell_command|write_file|replace|mcp_.*)$' : undefined;
    const hooks = hooksShare(groupsFor('gemini', writers, { name: 'epochfs' }));
    const settings: Part = {
      what: 'hooks and MCP server',
      path: geminiFile('settings.json'),
      add: (text) => jsonServerShare.add(hooks.add(text)),
      remove: (text) => hooks.remove(jsonServerShare.remove(text)!),
    };
    return [settings, ...COMMANDS.map(geminiCommand)];
  },
  notes: () => [
    ...switchedOff(geminiFile('settings.json'), ['hooksConfig', 'enabled'], false),
    START.replace('AGENT', 'gemini'),
  ],
};

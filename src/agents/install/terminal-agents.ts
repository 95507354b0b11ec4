/** The runtimes claude-code, codex and gemini. Their settings are the user's, since a project's would be rolled back. */
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { HARNESSES } from '../harnesses/index.js';
import { COMMAND_HINT, COMMAND_SUMMARIES, type CommandName, COMMANDS } from '../wording.js';
import { OWN_MARK, ownFile } from './assets.js';
import { hookGroup, type HookGroup, hooksShare, jsonServerShare, tomlServerShare } from './command-hooks.js';
import { hasBom, readText } from './files.js';
import { EMPTY_JSON, getJson, type JsonPath, strictProblem } from './json.js';
import type { Part, Runtime } from './runtime.js';
import { getToml } from './toml.js';

const START = 'Restart the agent. In a project that is not mounted, start it with `epochfs run -- AGENT`.';

function directoryFrom(variable: string, otherwise: string): string {
  return resolve(process.env[variable] || otherwise);
}

/** A hook for each event that the harness reports. The one before tools is there only with a `matcher`. */
function groupsFor(
  runtime: string,
  matcher: string | undefined,
  group = hookGroup([runtime]),
): Record<string, HookGroup> {
  const groups = Object.entries(HARNESSES.get(runtime)!.events).flatMap(([event, type]) => {
    if (type !== 'before-tool') return [[event, group] as const];
    return matcher === undefined ? [] : [[event, { matcher, ...group }] as const];
  });
  return Object.fromEntries(groups);
}

function noCheckpoint(cause: string): string {
  return `no checkpoint will be taken while ${cause}.`;
}

function switchedOff(path: string, setting: JsonPath, off: boolean): string[] {
  if (getJson(readText(path), setting) !== off) return [];
  return [noCheckpoint(`${setting.join('.')} is ${off} in ${path}`)];
}

/** We edit more kinds of JSON than any harness reads. */
function unreadable(path: string, reads: { bom?: boolean; comments?: boolean }): string[] {
  if (!reads.bom && hasBom(path))
    return [noCheckpoint(`${path} starts with a BOM, which the agent cannot read`)];
  const problem = strictProblem(readText(path) ?? EMPTY_JSON, reads.comments ? 'jsonc' : 'json');
  const fault = reads.comments ? 'trailing commas' : 'comments or trailing commas';
  return problem
    ? [`${noCheckpoint(`${path} is not strict JSON`)} The agent reads no ${fault}: ${problem}`]
    : [];
}

const claudeHome = (): string => directoryFrom('CLAUDE_CONFIG_DIR', join(homedir(), '.claude'));
const claudeSettings = (): string => join(claudeHome(), 'settings.json');

/** The hook answers the command, so the model reads this only if the hook did not run. */
function claudeCommand(command: CommandName): Part {
  const content = `---
# ${OWN_MARK}
description: ${COMMAND_SUMMARIES[command]} (epochfs)
argument-hint: "${COMMAND_HINT}"
disable-model-invocation: true
---
Change nothing. Tell the user that the epochfs hook did not run, so no file was restored, and that \`epochfs plugin status --runtime claude-code\` checks the installation.
`;
  return ownFile(`/${command}-files`, join(claudeHome(), 'commands', `${command}-files.md`), content);
}

export const claudeCode: Runtime = {
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(Bash|Edit|MultiEdit|Write|NotebookEdit|mcp__.*)$' : undefined;
    const state = join(directoryFrom('CLAUDE_CONFIG_DIR', homedir()), '.claude.json');
    return [
      {
        what: 'hooks',
        path: claudeSettings(),
        ...hooksShare(groupsFor('claude-code', writers)),
      },
      { what: 'MCP server', path: state, ...jsonServerShare },
      ...COMMANDS.map(claudeCommand),
    ];
  },
  warnings: () => [
    ...unreadable(claudeSettings(), { bom: true }),
    ...switchedOff(claudeSettings(), ['disableAllHooks'], true),
  ],
  nextSteps: [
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
  warnings() {
    const path = codexFile('config.toml');
    const enabled: unknown = getToml(readText(path) ?? '', ['features', 'hooks']);
    return [
      ...unreadable(codexFile('hooks.json'), {}),
      ...(enabled === false ? [noCheckpoint(`features.hooks is false in ${path}`)] : []),
    ];
  },
  nextSteps: [
    START.replace('AGENT', 'codex'),
    'Codex runs no hook until you trust it. It asks at its next start, and under /hooks.',
    'It takes no new slash commands, so type `epochfs undo` or `epochfs redo` as a prompt.',
  ],
};

const geminiFile = (name: string): string =>
  join(directoryFrom('GEMINI_CLI_HOME', homedir()), '.gemini', name);

/** It keeps the name that it has, and otherwise takes the first that is free. */
function geminiCommand(command: CommandName): Part {
  const paths = [command, `${command}-files`].map((name) => geminiFile(`commands/${name}.toml`));
  const path =
    paths.find((path) => readText(path)?.includes(OWN_MARK)) ??
    paths.find((path) => readText(path) === undefined) ??
    paths[0]!;
  const content = `# ${OWN_MARK}. Its hook answers this prompt.
description = "${COMMAND_SUMMARIES[command]} (epochfs)"
prompt = "epochfs:${command} {{args}}"
`;
  return ownFile(`/${basename(path, '.toml')}`, path, content);
}

export const gemini: Runtime = {
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(run_shell_command|write_file|replace|mcp_.*)$' : undefined;
    // It blocks the prompt at any exit code above 1, such as the shell's when Node.js has moved.
    const group = hookGroup(['gemini'], { name: 'epochfs' }, ' || exit 1');
    const hooks = hooksShare(groupsFor('gemini', writers, group));
    const settings: Part = {
      what: 'hooks and MCP server',
      path: geminiFile('settings.json'),
      add: (text) => jsonServerShare.add(hooks.add(text)),
      remove: (text) => hooks.remove(jsonServerShare.remove(text)!),
    };
    return [settings, ...COMMANDS.map(geminiCommand)];
  },
  warnings: () => [
    ...unreadable(geminiFile('settings.json'), { comments: true }),
    ...switchedOff(geminiFile('settings.json'), ['hooksConfig', 'enabled'], false),
  ],
  nextSteps: [START.replace('AGENT', 'gemini')],
};

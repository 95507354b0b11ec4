import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { COMMAND_SUMMARIES, type CommandName, COMMANDS } from '../../hooks/messages.js';
import {
  groupsFor,
  hookGroup,
  hookEntries,
  jsonServerEntry,
  restartStep,
} from '../../install/command-hooks.js';
import { readText } from '../../install/files.js';
import type { Installer, Part } from '../../install/installer.js';
import { OWN_MARK, ownFile } from '../../install/own-files.js';
import { switchedOffWarnings, unreadableWarnings } from '../../install/warnings.js';
import { directoryFrom } from '../shared/environment.js';
import { dialect } from './hook.js';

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

export const installer: Installer = {
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(run_shell_command|write_file|replace|mcp_.*)$' : undefined;
    // It blocks the prompt at any exit code above 1, such as the shell's when Node.js has moved.
    const group = hookGroup(['gemini'], { name: 'epochfs' }, ' || exit 1');
    const hooks = hookEntries(groupsFor(dialect, writers, group));
    const settings: Part = {
      what: 'hooks and MCP server',
      path: geminiFile('settings.json'),
      add: (text) => jsonServerEntry.add(hooks.add(text)),
      remove: (text) => hooks.remove(jsonServerEntry.remove(text)!),
    };
    return [settings, ...COMMANDS.map(geminiCommand)];
  },
  warnings: () => [
    ...unreadableWarnings(geminiFile('settings.json'), { comments: true }),
    ...switchedOffWarnings(geminiFile('settings.json'), ['hooksConfig', 'enabled'], false),
  ],
  nextSteps: [restartStep('gemini')],
};

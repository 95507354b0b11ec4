import { homedir } from 'node:os';
import { join } from 'node:path';
import { COMMAND_SUMMARIES, type CommandName, COMMANDS } from '../../hooks/messages.js';
import { groupsFor, hookGroup, hooksAndServer, restartStep } from '../../install/command-hooks.js';
import type { Installer, Part } from '../../install/installer.js';
import { OWN_MARK, ownCommand } from '../../install/own-files.js';
import {
  noCheckpointWarning,
  settingIn,
  switchedOffWarnings,
  unreadableWarnings,
} from '../../install/warnings.js';
import { directoryFrom } from '../shared/environment.js';
import { dialect } from './hook.js';
import { trustWarnings } from './trust.js';

const geminiFile = (name: string): string =>
  join(directoryFrom('GEMINI_CLI_HOME', homedir()), '.gemini', name);

function geminiCommand(command: CommandName): Part {
  const paths = [command, `${command}-files`].map((name) => geminiFile(`commands/${name}.toml`));
  const content = `# ${OWN_MARK}. Its hook answers this prompt.
description = "${COMMAND_SUMMARIES[command]} (epochfs)"
prompt = "epochfs:${command} {{args}}"
`;
  return ownCommand(paths, content);
}

function disabledWarnings(path: string): string[] {
  const isNamed = [settingIn(path, ['hooksConfig', 'disabled'])].flat().includes('epochfs');
  return [
    ...switchedOffWarnings(path, ['hooksConfig', 'enabled'], false),
    ...(isNamed ? [noCheckpointWarning(`hooksConfig.disabled names epochfs in ${path}`)] : []),
  ];
}

export const installer: Installer = {
  traces: () => ({ program: 'gemini', folder: geminiFile('') }),
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(run_shell_command|write_file|replace|mcp_.*)$' : undefined;
    // It blocks the prompt at any exit code above 1, such as the shell's when Node.js has moved.
    const group = hookGroup(['gemini'], { name: 'epochfs' }, ' || exit 1');
    const settings = hooksAndServer(geminiFile('settings.json'), groupsFor(dialect, writers, group));
    return [settings, ...COMMANDS.map(geminiCommand)];
  },
  warnings: () => [
    ...unreadableWarnings(geminiFile('settings.json'), { comments: true }),
    ...disabledWarnings(geminiFile('settings.json')),
  ],
  warningsIn: (directory) => [
    ...trustWarnings(directory, geminiFile('settings.json'), geminiFile('trustedFolders.json')),
    ...disabledWarnings(join(directory, '.gemini/settings.json')),
  ],
  nextSteps: [restartStep('gemini'), 'Gemini CLI runs hooks only in a folder that you have trusted.'],
};

import { homedir } from 'node:os';
import { join } from 'node:path';
import { COMMAND_SUMMARIES, type CommandName, COMMANDS } from '../../hooks/messages.js';
import { groupsFor, hookGroup, hooksAndServer, restartStep } from '../../install/command-hooks.js';
import type { Installer, Part } from '../../install/installer.js';
import { OWN_MARK, ownCommand } from '../../install/own-files.js';
import { switchedOffWarnings, unreadableWarnings } from '../../install/warnings.js';
import { pathFromEnvironment } from '../shared/environment.js';
import { dialect } from './hook.js';

const WRITERS = '^(run_shell_command|monitor|write_file|edit|notebook_edit|mcp__.*)$';

const qwenFile = (name: string): string =>
  join(pathFromEnvironment('QWEN_HOME') ?? join(homedir(), '.qwen'), name);

function qwenCommand(command: CommandName): Part {
  const paths = [command, `${command}-files`].map((name) => qwenFile(`commands/${name}.md`));
  const content = `---
# ${OWN_MARK}. Its hook answers this prompt.
description: ${COMMAND_SUMMARIES[command]} (epochfs)
disable-model-invocation: true
---
epochfs:${command} {{args}}
`;
  return ownCommand(paths, content);
}

export const installer: Installer = {
  traces: () => ({ program: 'qwen', folder: qwenFile('') }),
  parts({ beforeTools }) {
    const groups = {
      ...groupsFor(dialect, WRITERS),
      ...(beforeTools ? {} : { PreToolUse: { matcher: WRITERS, ...hookGroup(['qwen', '--bind-only']) } }),
      Notification: { matcher: 'idle_prompt', ...hookGroup(['qwen']) },
    };
    return [hooksAndServer(qwenFile('settings.json'), groups), ...COMMANDS.map(qwenCommand)];
  },
  warnings: () => [
    ...unreadableWarnings(qwenFile('settings.json'), { bom: true, comments: true }),
    ...switchedOffWarnings(qwenFile('settings.json'), ['disableAllHooks'], true),
  ],
  warningsIn: (directory) =>
    switchedOffWarnings(join(directory, '.qwen/settings.json'), ['disableAllHooks'], true),
  nextSteps: [restartStep('qwen')],
};

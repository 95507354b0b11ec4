import { homedir } from 'node:os';
import { join } from 'node:path';
import { COMMAND_HINT, COMMAND_SUMMARIES, type CommandName, COMMANDS } from '../../hooks/messages.js';
import { groupsFor, hookEntries, jsonServerEntry, restartStep } from '../../install/command-hooks.js';
import type { Installer, Part } from '../../install/installer.js';
import { OWN_MARK, ownFile } from '../../install/own-files.js';
import { switchedOffWarnings, unreadableWarnings } from '../../install/warnings.js';
import { directoryFrom } from '../shared/environment.js';
import { dialect } from './hook.js';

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

export const installer: Installer = {
  traces: () => ({ program: 'claude', folder: claudeHome() }),
  parts({ beforeTools }) {
    const writers = beforeTools ? '^(Bash|Edit|MultiEdit|Write|NotebookEdit|mcp__.*)$' : undefined;
    const state = join(directoryFrom('CLAUDE_CONFIG_DIR', homedir()), '.claude.json');
    return [
      {
        what: 'hooks',
        path: claudeSettings(),
        ...hookEntries(groupsFor(dialect, writers)),
      },
      { what: 'MCP server', path: state, ...jsonServerEntry },
      ...COMMANDS.map(claudeCommand),
    ];
  },
  warnings: () => [
    ...unreadableWarnings(claudeSettings(), { bom: true }),
    ...switchedOffWarnings(claudeSettings(), ['disableAllHooks'], true),
  ],
  warningsIn: (directory) =>
    ['settings.json', 'settings.local.json'].flatMap((name) =>
      switchedOffWarnings(join(directory, '.claude', name), ['disableAllHooks'], true),
    ),
  nextSteps: [restartStep('claude'), 'Its /undo is taken, so ours are /undo-files and /redo-files.'],
};

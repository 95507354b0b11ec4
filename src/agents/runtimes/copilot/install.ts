/** GitHub Copilot CLI reads every file in its `hooks` folder, so ours have one to themselves. */
import { join } from 'node:path';
import { hookGroup, jsonServerEntry, restartStep } from '../../install/command-hooks.js';
import type { Installer } from '../../install/installer.js';
import { OWN_MARK, ownFile } from '../../install/own-files.js';
import { switchedOffWarnings } from '../../install/warnings.js';
import { dialect } from './hook.js';
import { copilotFile } from './paths.js';

/** The names of MCP tools have a hyphen after their server's. */
const WRITERS = '(Bash|Write|Edit|.*-.*)';
const PROJECT_SETTINGS = ['.github/copilot/settings.json', '.github/copilot/settings.local.json'];

const disabledWarnings = (path: string): string[] => switchedOffWarnings(path, ['disableAllHooks'], true);

function hooksFile(beforeTools: boolean): string {
  const { hooks: usual } = hookGroup(['copilot']);
  // It refuses the tool if this hook fails, as when Node.js has moved.
  const { hooks: forTools } = hookGroup(
    beforeTools ? ['copilot'] : ['copilot', '--bind-only'],
    { matcher: WRITERS },
    ' || true',
  );
  const hooks = Object.entries(dialect.events).map(
    ([event, type]) => [event, type === 'before-tool' ? forTools : usual] as const,
  );
  return `${JSON.stringify({ description: OWN_MARK, version: 1, hooks: Object.fromEntries(hooks) }, null, 2)}\n`;
}

export const installer: Installer = {
  traces: () => ({ program: 'copilot', folder: copilotFile() }),
  parts: ({ beforeTools = false }) => [
    ownFile('hooks', copilotFile('hooks/epochfs.json'), hooksFile(beforeTools)),
    { what: 'MCP server', path: copilotFile('mcp-config.json'), ...jsonServerEntry },
  ],
  warnings: () => disabledWarnings(copilotFile('settings.json')),
  warningsIn: (directory) => PROJECT_SETTINGS.flatMap((name) => disabledWarnings(join(directory, name))),
  nextSteps: [
    restartStep('copilot'),
    'Its /undo is taken, so type `epochfs undo` or `epochfs redo` as a prompt.',
  ],
};

import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  groupsFor,
  hookEntries,
  hookGroup,
  restartStep,
  tomlServerEntry,
} from '../../install/command-hooks.js';
import { readText } from '../../install/files.js';
import type { Installer } from '../../install/installer.js';
import { getToml } from '../../install/toml.js';
import { noCheckpointWarning, unreadableWarnings } from '../../install/warnings.js';
import { directoryFrom } from '../shared/environment.js';
import { dialect } from './hook.js';

const codexFile = (name: string): string =>
  join(directoryFrom('CODEX_HOME', join(homedir(), '.codex')), name);

export const installer: Installer = {
  parts({ beforeTools }) {
    const matcher = '^(Bash|apply_patch|mcp__.*)$';
    const groups = {
      ...groupsFor(dialect, matcher),
      ...(beforeTools ? {} : { PreToolUse: { matcher, ...hookGroup(['codex', '--bind-only']) } }),
      // The most that it allows for this event.
      Interrupt: hookGroup(['codex'], { timeout: 3 }),
    };
    return [
      { what: 'hooks', path: codexFile('hooks.json'), ...hookEntries(groups) },
      { what: 'MCP server', path: codexFile('config.toml'), ...tomlServerEntry },
    ];
  },
  warnings() {
    const path = codexFile('config.toml');
    const enabled: unknown = getToml(readText(path) ?? '', ['features', 'hooks']);
    return [
      ...unreadableWarnings(codexFile('hooks.json'), {}),
      ...(enabled === false ? [noCheckpointWarning(`features.hooks is false in ${path}`)] : []),
    ];
  },
  nextSteps: [
    restartStep('codex'),
    'Codex runs no hook until you trust it. It asks at its next start, and under /hooks.',
    'It takes no new slash commands, so type `epochfs undo` or `epochfs redo` as a prompt.',
  ],
};

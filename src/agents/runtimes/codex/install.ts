import { homedir } from 'node:os';
import { join } from 'node:path';
import {
  groupsFor,
  hookEntries,
  hookGroup,
  ourGroupIndex,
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

/** It records the user's trust in each hook under the hook's file, event and position. */
function trustWarnings(): string[] {
  const key = `hooks.json:user_prompt_submit:${ourGroupIndex(readText(codexFile('hooks.json')), 'UserPromptSubmit')}:`;
  const states = Object.entries(getToml(readText(codexFile('config.toml')) ?? '', ['hooks', 'state']) ?? {});
  const state = states.find(([name]) => name.includes(key))?.[1] as Record<string, unknown> | undefined;
  if (state?.trusted_hash && state.enabled !== false) return [];
  return [`${noCheckpointWarning('Codex has the hooks as untrusted or disabled')} See /hooks there.`];
}

export const installer: Installer = {
  traces: () => ({ program: 'codex', folder: codexFile('') }),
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
  warningsIn: trustWarnings,
  nextSteps: [
    restartStep('codex'),
    'Codex runs no hook until you trust it. It asks at its next start, and under /hooks.',
    'It takes no new slash commands, so type `epochfs undo` or `epochfs redo` as a prompt.',
  ],
};

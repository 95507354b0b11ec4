/** OpenCode loads every script in its `plugins` folder. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { restartStep } from '../../install/command-hooks.js';
import type { Installer } from '../../install/installer.js';
import { ownFile } from '../../install/own-files.js';
import { noCheckpointWarning } from '../../install/warnings.js';
import { entryPoint } from '../shared/entry-point.js';
import { directoryFrom } from '../shared/environment.js';

const openCodeFile = (name: string): string =>
  join(directoryFrom('XDG_CONFIG_HOME', join(homedir(), '.config')), 'opencode', name);

export const installer: Installer = {
  traces: () => ({ program: 'opencode', folder: openCodeFile('') }),
  parts: (options) => [
    ownFile('plugin', openCodeFile('plugins/epochfs.js'), entryPoint('opencode', options)),
  ],
  warnings: () =>
    /^(true|1)$/i.test(process.env.OPENCODE_PURE ?? '') ? [noCheckpointWarning('OPENCODE_PURE is set')] : [],
  nextSteps: [restartStep('opencode'), 'Its /undo is taken, so ours are /undo-files and /redo-files.'],
};

/** pi loads every script in its `extensions` folder. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { restartStep } from '../../install/command-hooks.js';
import type { Installer } from '../../install/installer.js';
import { ownFile } from '../../install/own-files.js';
import { noCheckpointWarning, settingIn } from '../../install/warnings.js';
import { entryPoint } from '../shared/entry-point.js';
import { pathFromEnvironment } from '../shared/environment.js';

const EXTENSION = 'extensions/epochfs.js';

const piFile = (name: string): string =>
  join(pathFromEnvironment('PI_CODING_AGENT_DIR') ?? join(homedir(), '.pi/agent'), name);

export const installer: Installer = {
  traces: () => ({ program: 'pi', folder: piFile('') }),
  parts: (options) => [ownFile('extension', piFile(EXTENSION), entryPoint('pi', options))],
  warnings() {
    const path = piFile('settings.json');
    // `pi config` writes this.
    const isOff = [settingIn(path, ['extensions'])].flat().includes(`-${EXTENSION}`);
    return isOff ? [noCheckpointWarning(`extensions has -${EXTENSION} in ${path}`)] : [];
  },
  nextSteps: [restartStep('pi')],
};

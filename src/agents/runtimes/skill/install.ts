/** The skill, for an agent that has no plugin. */
import { basename, join } from 'node:path';
import { EpochfsError } from '../../../system/errors.js';
import type { Installer } from '../../install/installer.js';
import { assetText, ownFile } from '../../install/own-files.js';

export const installer: Installer = {
  parts({ path }) {
    if (path === undefined) {
      const hint = "add --path with the agent's folder of skills, such as ~/.agents/skills";
      throw new EpochfsError('INVALID_ARGUMENT', 'the skill has no place of its own', hint);
    }
    // Agents want a skill's folder to bear its name.
    const folder = basename(path) === 'epochfs' ? path : join(path, 'epochfs');
    return [ownFile('skill', join(folder, 'SKILL.md'), assetText('skill', 'SKILL.md'), folder)];
  },
  warnings: () => [],
  nextSteps: [],
};

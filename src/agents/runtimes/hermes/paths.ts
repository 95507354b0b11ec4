/** Where Hermes keeps things. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { getYaml, setYaml } from '../../install/yaml.js';
import { pathFromEnvironment } from '../shared/environment.js';
import type { SettingsFile } from '../shared/settings.js';

const SECTION = ['plugins', 'ws-ckpt'];

export function hermesHome(): string {
  return pathFromEnvironment('HERMES_HOME') ?? join(homedir(), '.hermes');
}

function withOverrides(section: unknown = {}): unknown {
  if (typeof section !== 'object' || Array.isArray(section)) return section;
  const { WS_CKPT_WORKSPACE: workspace, WS_CKPT_AUTO_CHECKPOINT: autoCheckpoint } = process.env;
  return { ...section, ...(workspace && { workspace }), ...(autoCheckpoint && { autoCheckpoint }) };
}

export function hermesSettings(): SettingsFile {
  return {
    runtime: 'hermes',
    path: join(hermesHome(), 'config.yaml'),
    parse: (text) => withOverrides(getYaml(text, SECTION)),
    set: (text, key, value) => setYaml(text, [...SECTION, key], value),
  };
}

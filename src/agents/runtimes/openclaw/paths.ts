/** Where OpenClaw keeps things. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { getJson, setJson } from '../../../system/json-edits.js';
import { pathFromEnvironment } from '../shared/environment.js';
import type { SettingsFile } from '../shared/settings.js';

export interface OpenClawPaths {
  state: string;
  config: string;
  /** Of an agent that has no other. */
  workspace: string;
}

export function openClawPaths(): OpenClawPaths {
  const home = pathFromEnvironment('OPENCLAW_HOME') ?? homedir();
  const state = pathFromEnvironment('OPENCLAW_STATE_DIR', home) ?? join(home, '.openclaw');
  return {
    state,
    config: pathFromEnvironment('OPENCLAW_CONFIG_PATH', home) ?? join(state, 'openclaw.json'),
    workspace: pathFromEnvironment('OPENCLAW_WORKSPACE_DIR') ?? join(state, 'workspace'),
  };
}

export function openClawSettings(): SettingsFile {
  return {
    runtime: 'openclaw',
    path: join(openClawPaths().state, 'ws-ckpt.json'),
    parse: (text) => getJson(text, []),
    set: (text, key, value) => setJson(text, [key], value),
  };
}

/** Where OpenClaw keeps things. */
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { getJson, setJson } from '../install/json.js';
import { expandHome, type SettingsFile } from './settings.js';

export interface OpenClawPaths {
  state: string;
  config: string;
  /** Of an agent that has no other. */
  workspace: string;
}

export function openClawPaths(): OpenClawPaths {
  const fromEnvironment = (name: string, home?: string): string | undefined => {
    const value = process.env[`OPENCLAW_${name}`]?.trim();
    return value ? resolve(expandHome(value, home)) : undefined;
  };
  const home = fromEnvironment('HOME') ?? homedir();
  const state = fromEnvironment('STATE_DIR', home) ?? join(home, '.openclaw');
  return {
    state,
    config: fromEnvironment('CONFIG_PATH', home) ?? join(state, 'openclaw.json'),
    workspace: fromEnvironment('WORKSPACE_DIR') ?? join(state, 'workspace'),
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

/** Every harness that epochfs knows. A new one is a folder here and an entry in this list. */
import { claudeCode } from './claude-code/index.js';
import { codex } from './codex/index.js';
import { dsh } from './dsh/index.js';
import { gemini } from './gemini/index.js';
import { hermes } from './hermes/index.js';
import { openclaw } from './openclaw/index.js';
import type { Runtime } from './runtime.js';
import { skill } from './skill/index.js';

const RUNTIMES = { 'claude-code': claudeCode, codex, gemini, openclaw, hermes, dsh, skill };

/** A name that `epochfs plugin install --runtime` takes. */
export type RuntimeName = keyof typeof RUNTIMES;
export const RUNTIME_NAMES = Object.keys(RUNTIMES) as RuntimeName[];

export function findRuntime(name: string): Runtime | undefined {
  return Object.hasOwn(RUNTIMES, name) ? RUNTIMES[name as RuntimeName] : undefined;
}

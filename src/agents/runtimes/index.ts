/** Every harness that epochfs knows. A new one is a folder here and an entry in this list. */
import { claudeCode } from './claude-code/index.js';
import { codex } from './codex/index.js';
import { copilot } from './copilot/index.js';
import { dsh } from './dsh/index.js';
import { gemini } from './gemini/index.js';
import { hermes } from './hermes/index.js';
import { openclaw } from './openclaw/index.js';
import { opencode } from './opencode/index.js';
import { pi } from './pi/index.js';
import { qwen } from './qwen/index.js';
import type { Runtime } from './runtime.js';
import { skill } from './skill/index.js';

/** As functions, so that a hook runs no module of another harness. */
const RUNTIMES = {
  'claude-code': () => claudeCode,
  codex: () => codex,
  copilot: () => copilot,
  gemini: () => gemini,
  opencode: () => opencode,
  pi: () => pi,
  qwen: () => qwen,
  openclaw: () => openclaw,
  hermes: () => hermes,
  dsh: () => dsh,
  skill: () => skill,
};

/** A name that `epochfs plugin install --runtime` takes. */
export type RuntimeName = keyof typeof RUNTIMES;
export const RUNTIME_NAMES = Object.keys(RUNTIMES) as RuntimeName[];

export function findRuntime(name: string): Runtime | undefined {
  return Object.hasOwn(RUNTIMES, name) ? RUNTIMES[name as RuntimeName]() : undefined;
}

const lettersOf = (text: string): string => text.toLowerCase().replace(/[\s_-]|cli\s*$/g, '');

/** The runtime that a person means by `Claude Code`, `claude` or `gemini-cli`. */
export function runtimeMeant(typed: string): RuntimeName | undefined {
  return RUNTIME_NAMES.find((name) =>
    [lettersOf(name), ...(RUNTIMES[name]().aliases ?? [])].includes(lettersOf(typed)),
  );
}

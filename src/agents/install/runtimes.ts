import type { RuntimeName } from '../runtime-names.js';
import type { Runtime } from './runtime.js';
import { claudeCode, codex, gemini } from './terminal-agents.js';

export const RUNTIMES: Partial<Record<RuntimeName, Runtime>> = {
  'claude-code': claudeCode,
  codex,
  gemini,
};

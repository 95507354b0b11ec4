import type { RuntimeName } from '../runtime-names.js';
import { dsh } from './dsh.js';
import { hermes } from './hermes.js';
import { openclaw } from './openclaw.js';
import type { Runtime } from './runtime.js';
import { skill } from './skill.js';
import { claudeCode, codex, gemini } from './terminal-agents.js';

export const RUNTIMES: Record<RuntimeName, Runtime> = {
  'claude-code': claudeCode,
  codex,
  gemini,
  openclaw,
  hermes,
  dsh,
  skill,
};

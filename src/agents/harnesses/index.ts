import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { gemini } from './gemini.js';
import type { Harness } from './harness.js';

export const HARNESSES = new Map<string, Harness>([
  ['claude-code', claudeCode],
  ['codex', codex],
  ['gemini', gemini],
]);

import type { Runtime } from '../runtime.js';

export const codex: Runtime = {
  aliases: ['openaicodex'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
  fork: () => import('./fork.js'),
};

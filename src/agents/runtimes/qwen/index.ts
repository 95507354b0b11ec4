import type { Runtime } from '../runtime.js';

export const qwen: Runtime = {
  aliases: ['qwencode'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
  fork: () => import('./fork.js'),
};

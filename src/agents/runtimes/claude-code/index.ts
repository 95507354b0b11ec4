import type { Runtime } from '../runtime.js';

export const claudeCode: Runtime = {
  aliases: ['claude'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
  fork: () => import('./fork.js'),
};

import type { Runtime } from '../runtime.js';

export const copilot: Runtime = {
  aliases: ['githubcopilot', 'ghcopilot'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
  fork: () => import('./fork.js'),
};

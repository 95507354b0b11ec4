import type { Runtime } from '../runtime.js';

export const opencode: Runtime = {
  aliases: ['opencodeai'],
  install: () => import('./install.js'),
  hook: async () => (await import('../shared/plugin-hook.js')).hookFor('opencode'),
  fork: () => import('./fork.js'),
};

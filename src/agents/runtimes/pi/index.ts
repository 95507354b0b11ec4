import type { Runtime } from '../runtime.js';

export const pi: Runtime = {
  aliases: ['piagent', 'picodingagent'],
  install: () => import('./install.js'),
  hook: async () => (await import('../shared/plugin-hook.js')).hookFor('pi'),
  fork: () => import('./fork.js'),
};

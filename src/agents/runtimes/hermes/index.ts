import type { Runtime } from '../runtime.js';

export const hermes: Runtime = {
  aliases: ['hermesagent'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
};

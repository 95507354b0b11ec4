import type { Runtime } from '../runtime.js';

export const skill: Runtime = {
  aliases: ['skills'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
};

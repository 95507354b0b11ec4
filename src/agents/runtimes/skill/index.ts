import type { Runtime } from '../runtime.js';

export const skill: Runtime = {
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
};

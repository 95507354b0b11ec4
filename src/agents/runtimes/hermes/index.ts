import type { Runtime } from '../runtime.js';

export const hermes: Runtime = {
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
};

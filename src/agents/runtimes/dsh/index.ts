import type { Runtime } from '../runtime.js';

export const dsh: Runtime = {
  install: () => import('./install.js'),
};

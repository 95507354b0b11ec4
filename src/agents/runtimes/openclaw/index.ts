import type { Runtime } from '../runtime.js';

export const openclaw: Runtime = {
  install: () => import('./install.js'),
};

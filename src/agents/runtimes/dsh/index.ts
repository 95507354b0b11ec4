import type { Runtime } from '../runtime.js';

export const dsh: Runtime = {
  aliases: ['deepseek', 'deepseekharness'],
  install: () => import('./install.js'),
};

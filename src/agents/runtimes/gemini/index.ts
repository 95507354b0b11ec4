import type { Runtime } from '../runtime.js';

export const gemini: Runtime = {
  aliases: ['googlegemini'],
  install: () => import('./install.js'),
  hook: () => import('./hook.js'),
  fork: () => import('./fork.js'),
};

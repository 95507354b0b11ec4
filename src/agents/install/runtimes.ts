import type { RuntimeName } from '../runtime-names.js';
import type { Runtime } from './runtime.js';

export const RUNTIMES: Partial<Record<RuntimeName, Runtime>> = {};

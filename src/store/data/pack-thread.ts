import { WorkerThread } from '../../system/worker.js';
import type { PackFunctions } from './worker.js';

export const packWorker = new WorkerThread<PackFunctions>(new URL('worker.js', import.meta.url));

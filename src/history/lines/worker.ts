import { serveCalls } from '../../system/worker.js';
import { hunksOf } from './hunks.js';

const functions = { hunksOf };
export type LineFunctions = typeof functions;

serveCalls(functions);

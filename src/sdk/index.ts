export type * from '../protocol/history.js';
export type * from '../protocol/maintenance.js';
export type * from '../protocol/types.js';
export { EpochfsError } from '../system/errors.js';
export type { FsckOptions } from './maintenance.js';
export type * from './options.js';
export type { RunOptions, RunResult } from './run.js';
export { Workspace } from './workspace.js';

import { canonical } from '../home/paths.js';
import type { Config, PruneResult, Schedule, Settings } from '../api/results/retention.js';
import type { CheckpointInfo } from '../api/results/types.js';
import { EpochfsError, toEpochfsError } from '../system/errors.js';
import { A_DURATION, parseDuration } from '../system/quantities.js';
import type * as Files from './config.js';
import { withMetadata, WorkspaceHistory } from './history.js';
import type { OpenOptions } from './options.js';

/** With neither `keep` nor `olderThan`, the configured rule applies. With both, only what both allow goes. */
export interface PruneOptions {
  keep?: number;
  /** A duration, such as `7d`. */
  olderThan?: string;
  /** Delete only this session's checkpoints. */
  session?: string;
  /** Say what would be deleted, and delete nothing. */
  dryRun?: boolean;
}

function withFiles<T>(use: (files: typeof Files) => T | Promise<T>): Promise<T> {
  return import('./config.js').then(use).catch((error: unknown) => Promise.reject(toEpochfsError(error)));
}

/** The methods of a `Workspace` that decide when checkpoints come and go. */
export abstract class WorkspaceRetention extends WorkspaceHistory {
  /** The settings that every workspace has unless it has its own. */
  static config({ home }: OpenOptions = {}): Promise<Config> {
    return withFiles((files) => files.globalConfig(home && canonical(home)));
  }

  /** Changes the global settings; null unsets one. Running servers read their files again, even if nothing changes. */
  static configure(changes: Partial<Settings> = {}, { home }: OpenOptions = {}): Promise<Config> {
    return withFiles((files) => files.globalConfig(home && canonical(home), changes));
  }

  config(): Promise<Config> {
    return withFiles((files) => files.workspaceConfig(this.client.folder));
  }

  /** Like `Workspace.configure`, for this workspace and its forks. */
  configure(changes: Partial<Settings> = {}): Promise<Config> {
    return withFiles((files) => files.workspaceConfig(this.client.folder, changes));
  }

  /** No policy removes a pinned checkpoint, and `delete` needs `force`. */
  async pin(ref: string): Promise<CheckpointInfo> {
    return withMetadata(await this.client.call('pin', { ref, pinned: true }));
  }

  async unpin(ref: string): Promise<CheckpointInfo> {
    return withMetadata(await this.client.call('pin', { ref, pinned: false }));
  }

  async prune({ olderThan, ...options }: PruneOptions = {}): Promise<PruneResult> {
    const seconds = olderThan === undefined ? undefined : parseDuration(String(olderThan));
    if (olderThan !== undefined && seconds === undefined)
      throw new EpochfsError('INVALID_ARGUMENT', `olderThan cannot be '${olderThan}'`, `give ${A_DURATION}`);
    // A misspelt `dryRun` must be refused, not dropped.
    return this.client.call('prune', { ...options, seconds });
  }

  schedules(): Promise<Schedule[]> {
    return withFiles((files) => files.schedules(this.client.folder));
  }

  /** Takes a five-field cron expression, in local time. Adding it again changes nothing. */
  addSchedule(cron: string): Promise<Schedule> {
    return withFiles((files) => files.addSchedule(this.client.folder, cron));
  }

  removeSchedule(idOrCron: string): Promise<Schedule> {
    return withFiles((files) => files.removeSchedule(this.client.folder, idOrCron));
  }
}

/** The results of `prune`, `config` and `schedule`. */
import type { CheckpointInfo } from './checkpoints.js';

export interface PruneResult {
  dryRun: boolean;
  /** The rule that was applied, in words. */
  rule: string;
  /** Oldest first. In a dry run, what would be deleted. */
  deleted: Pick<CheckpointInfo, 'name' | 'kind' | 'createdAt'>[];
}

export interface SettingValues {
  /** Whether cleanup runs, and with it the disk budget. */
  autoCleanup: boolean;
  /** A count, or a duration such as `30d`. 0 turns cleanup off. */
  autoCleanupKeep: number | string;
  /** 0 means that cleanup runs only on `prune`. */
  autoCleanupIntervalSecs: number;
  /** Whether `autoCleanupKeep` applies to named checkpoints and handoffs too. */
  coversNamed: boolean;
  /** Bytes, or a size such as `20G`. 0 is no limit. */
  maxSize: number | string;
  /** The moments' budget: bytes, a size such as `500M`, `auto`, or `off`. */
  moments: number | string;
}

/** What one file says. Null is not set. */
export type Settings = { [Key in keyof SettingValues]: SettingValues[Key] | null };

export interface Config {
  /** The file of this scope. It need not exist. */
  configFile: string;
  /** Null in the global scope. */
  local: Settings | null;
  global: Settings;
  /** With the defaults filled in. */
  effective: SettingValues;
  /** What that comes to, in words. */
  rule: string;
  /** Names each running server that could not take up a change. */
  warnings: string[];
}

/** What the disk budget and the size limit have deleted from a workspace, in all. */
export interface Thinned {
  checkpoints: number;
  /** How many of those were safety checkpoints. */
  safetyCheckpoints: number;
  /** When the newest of them was taken, in RFC 3339. */
  through: string;
  /** When that last happened, in RFC 3339. */
  lastAt: string;
}

export interface Schedule {
  /** Derives from the expression. */
  id: string;
  cron: string;
  /** RFC 3339, in UTC. */
  nextRun: string;
}

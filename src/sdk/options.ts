import type { DriverName, Progress } from '../protocol/types.js';

export interface OpenOptions {
  /** The state directory. The default is `$EPOCHFS_HOME`, then `$XDG_DATA_HOME/epochfs`. */
  home?: string;
}

export interface OccupantOptions {
  /** Go ahead although other processes are using the directory. */
  force?: boolean;
  /** Processes that may stand in the directory, and will enter it again. The caller always may, and does. */
  exempt?: number[];
}

export interface MountOptions extends OccupantOptions {
  driver?: DriverName;
  /** Let other users reach the mount, as far as its modes allow. */
  allowOther?: boolean;
  onProgress?: (progress: Progress) => void;
}

export interface UnmountOptions extends OccupantOptions {
  /** Also delete the history. */
  forget?: boolean;
}

export interface CheckpointOptions {
  /** Generated if left out. */
  name?: string;
  message?: string;
  /** Anything that JSON can hold. */
  metadata?: unknown;
  pin?: boolean;
}

/** A REF, or a number of checkpoints back on the present line: 1 is the latest. */
export type RollbackTarget = string | { steps: number; skipSafety?: boolean };

export interface RollbackOptions {
  /** Give the files that change a fresh mtime, so that build tools notice. */
  touch?: boolean;
}

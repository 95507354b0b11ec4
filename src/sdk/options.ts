import type { DriverName, Progress } from '../api/results/types.js';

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
  /** The session that it belongs to, which is made if it is new. */
  session?: string;
  /** A revert to it touches only these paths. */
  only?: string[];
  /** Marks it as taken by a program, so that it expires like a turn's. */
  automatic?: boolean;
}

/** A REF, or a number of checkpoints back on the present line: 1 is the latest. */
export type RollbackTarget = string | { steps: number; skipSafety?: boolean };

export interface RollbackOptions {
  /** Give the files that change a fresh mtime, so that build tools notice. */
  touch?: boolean;
}

/** Paths are absolute, or relative to the workspace's root. */
export interface DiffOptions {
  /** Only this session's changes. With it, `from` may be left out, and is where the session began. */
  session?: string;
  paths?: string[];
}

export interface ApplyOptions {
  /** Say what would happen, and change nothing. */
  preview?: boolean;
  /** Go on despite conflicts or an open turn. What is overwritten is saved first. */
  force?: boolean;
}

export interface GoingBackOptions extends ApplyOptions {
  /** The `stamp` of a preview. If the call would now do anything else, it rejects with `PREVIEW_OUTDATED`. */
  expect?: string;
}

export interface UndoOptions extends GoingBackOptions {
  /** Touch only this session's changes. */
  session?: string;
  steps?: number;
}

export interface RevertOptions extends GoingBackOptions, DiffOptions {}

export interface TurnOptions {
  /** For the turn's checkpoint; usually the start of the prompt. */
  message?: string;
  metadata?: unknown;
}

export interface ForkOptions extends Pick<OccupantOptions, 'exempt'> {
  /** A REF. The default is the live tree. */
  from?: string;
  /** The default is the workspace's setting. */
  allowOther?: boolean;
}

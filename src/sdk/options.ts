/** The options of the SDK's methods. Most come from the operations' declarations. */
import type { ChildProcess } from 'node:child_process';
import type { Options } from '../api/operations/index.js';
import type { BisectRun, Progress, TransferProgress } from '../api/results/index.js';

export interface OpenOptions {
  /** The state directory. The default is the same as for the commands. */
  home?: string;
}

export interface TestHooks {
  /** Called with each command before it runs. */
  onTest?: (command: string) => void;
  /** Ends the running command, and rejects with `INTERRUPTED`. */
  signal?: AbortSignal;
}

/**
 * A REF, or a number of checkpoints back on the present line, where 1 is the latest. `skipSafety` leaves safety
 * checkpoints out of that count.
 */
export type RollbackTarget = string | { steps: number; skipSafety?: boolean };

export type MountOptions = Options<'mount'> & {
  /** Called during the import. */
  onProgress?: (progress: Progress) => void;
  /** Mount a tracked subdirectory of a git repository, which otherwise needs `force`. */
  allowSubdirectory?: boolean;
};
export type UnmountOptions = Options<'unmount'>;
export type RestartOptions = Options<'restart'>;
export type ForkOptions = Options<'fork', 'path'> & {
  /** Called for each repository that is left out because it holds a hidden path. */
  onWarning?: (warning: string) => void;
};
export type ProtectOptions = Options<'protect', 'patterns'>;
export type MergeOptions = Options<'merge'>;
export type CheckpointOptions = Options<'checkpoint'>;
export type PruneOptions = Options<'prune'>;
export type RollbackOptions = Options<'rollback', 'ref' | 'steps' | 'skipSafety'>;
export type RevertOptions = Options<'revert', 'ref'>;
export type UndoOptions = Options<'undo'>;
export type RedoOptions = Options<'redo'>;
export type DiffOptions = Options<'diff', 'from' | 'to'>;
export type TurnOptions = Options<'markTurn', 'session'>;
export type EndTurnOptions = Options<'endTurn', 'session'>;
export type FsckOptions = Options<'fsck'>;
export type SaveOptions = Options<'save'> & TestHooks;
export type ReplayOptions = Options<'replay', 'ref'> & TestHooks;
export type RestoreOptions = Options<'restore', 'ref'>;
export type RunOptions = Options<'run'> & {
  /** Called with the command's process, for passing on signals. */
  onSpawn?: (child: ChildProcess) => void;
  /** Run it in a new fork, at this directory or else beside the workspace. The fork stays. */
  fork?: boolean | string;
  /** Called before the command starts, with what the user should know. */
  onWarning?: (warning: string) => void;
};
export type BisectOptions = Options<'bisect', 'good'> & {
  /** Where the command runs, relative to the workspace's root. A state that lacks that directory is skipped. */
  cwd?: string;
  /** Called as each run ends. */
  onRun?: (run: BisectRun) => void;
  /** Ends the running commands, and rejects with `INTERRUPTED`. */
  signal?: AbortSignal;
};
export interface TransferHooks {
  /** Called a few times a second. */
  onProgress?: (progress: TransferProgress) => void;
}
export type PushOptions = Options<'push', 'remote'> & TransferHooks;
export type PullOptions = Options<'pull', 'remote'> & TransferHooks;
export type CloneOptions = Options<'clone', 'url' | 'directory'> & TransferHooks & OpenOptions;

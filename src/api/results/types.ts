/** What the server answers. The SDK exports these as they are, so a field is never removed or changed. */
import type { DriverName } from '../../fuse/driver.js';
import type { GitHead, HeadMove } from '../../history/git.js';
import type { CheckpointKind } from '../../store/types.js';
import type { HandoffSummary } from './handoff.js';
import type { Effects, ForkInfo } from './history.js';
import type { Sizes } from './space.js';

export type { CheckpointKind, DriverName, GitHead, HeadMove };
export type { ErrorCode } from '../../system/errors.js';

export interface CheckpointInfo {
  name: string;
  kind: CheckpointKind;
  pinned: boolean;
  /** RFC 3339, in UTC. */
  createdAt: string;
  message: string | null;
  metadata: unknown;
  /** The checkpoint that this one follows on its line. */
  parent: string | null;
  session: string | null;
  /** For a checkpoint at the edge of a turn: the turn's number, and which edge. */
  turn: number | null;
  edge: 'start' | 'end' | null;
  /** The paths that a revert to it is limited to. */
  only: string[] | null;
  /** Left out unless it was taken by `save`. */
  handoff?: HandoffSummary;
}

export interface ListedCheckpoint extends CheckpointInfo {
  children: string[];
  /** Whether the live tree follows this checkpoint directly. */
  current: boolean;
}

export type FileType = 'file' | 'directory' | 'symlink' | 'fifo' | 'socket' | 'device';

export interface Change {
  kind: 'added' | 'removed' | 'modified' | 'renamed';
  /** Relative to the workspace. In a name that is not UTF-8, each byte above 127 appears as `\xNN`. */
  path: string;
  /** The exact bytes in base64, if they are not UTF-8. */
  pathBytes?: string;
  type: FileType;
  /** For a rename, the earlier path. */
  from?: string;
  fromBytes?: string;
  /** Both are given if the mode changed, in octal with the type. */
  oldMode?: string;
  newMode?: string;
  /** Who made it; null is no session. Left out while the workspace has no sessions. */
  sessions?: (string | null)[];
}

export interface RollbackResult {
  target: string;
  /** The checkpoint that was taken of unsaved work, if there was any. */
  saved: string | null;
  /** The checkpoint that holds the state before the rollback: roll back to it to return. */
  previous: string;
  /** How many files and directories differ from before. */
  changed: number;
  headMove: HeadMove | null;
}

export interface RollbackPreview extends Effects {
  target: string;
  /** Whether it would first take a checkpoint. */
  unsaved: boolean;
  headMove: HeadMove | null;
}

/** A write that went to the plain directory underneath the mount. */
export interface Bypass {
  path: string;
  /** Where its content is now. This differs from `path` if the mount had a file of that name. */
  keptAs: string;
}

export interface MountResult {
  alreadyMounted: boolean;
  driver: DriverName;
  /** The checkpoint that records what was imported, if anything was. */
  checkpoint: string | null;
  bypassed: Bypass[];
  warnings: string[];
}

export interface UnmountResult {
  /** For a fork, the checkpoint that holds its last state. */
  checkpoint?: string;
  wasMounted: boolean;
  forgotten: boolean;
  /** How many entries of the plain directory were written or removed. */
  updated: number;
  bypassed: Bypass[];
  warnings: string[];
}

export interface Progress {
  files: number;
  totalFiles: number;
  bytes: number;
}

/**
 * - `mounted`: protected.
 * - `unmounted`: a plain directory, with its history kept.
 * - `missing`: the files are in the store and should be mounted, as after a reboot.
 * - `stale`: mounted, but nothing serves the mount.
 */
export type WorkspaceState = 'mounted' | 'unmounted' | 'missing' | 'stale';

export interface WorkspaceStatus extends Sizes {
  id: string;
  path: string;
  state: WorkspaceState;
  mounted: boolean;
  driver: DriverName | null;
  serverPid: number | null;
  keeperPid: number | null;
  uptimeSeconds: number;
  checkpointCount: number;
  /** The checkpoint that the live tree follows. */
  current: string | null;
  unsaved: boolean;
  storeBytes: number;
  logPath: string;
  /** What is wrong, if anything. */
  problem: string | null;
  /** For a fork, the directory that it was made from. */
  origin: string | null;
  /** For a workspace, all its forks; for a fork, those made from it. */
  forks: ForkInfo[];
}

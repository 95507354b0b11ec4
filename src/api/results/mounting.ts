import type { Sizes } from './space.js';

export type DriverName = 'kernel' | 'fuse-native';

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

export interface ForkInfo {
  path: string;
  /** The directory that it was made from, and that a merge goes to. */
  origin: string;
  /** The checkpoint that it was made from, unless that has been deleted. */
  base: string | null;
  mounted: boolean;
  driver: DriverName | null;
  checkpointCount: number;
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

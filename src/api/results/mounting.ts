import type { RemoteInfo } from './remotes.js';
import type { Thinned } from './retention.js';
import type { Sizes } from './space.js';

export type DriverName = 'kernel' | 'fuse-native';

/** A write that went to the plain directory underneath the mount. */
export interface Bypass {
  path: string;
  /** Where its content is now. This differs from `path` if the mount had a file of that name. */
  keptAs: string;
}

export interface MountResult {
  /** Whether there was nothing to do. */
  alreadyMounted: boolean;
  driver: DriverName;
  /** The checkpoint that records what was imported, if anything was. */
  checkpoint: string | null;
  bypassed: Bypass[];
  warnings: string[];
  /** What is good to know after a workspace's first mount, such as what to back up. */
  notes?: string[];
}

export interface UnmountResult {
  /** For a fork, the checkpoint that holds its last state. */
  checkpoint?: string;
  /** It is set if the store could not be used, so that the originals came back as they were at this time, or null if that is unknown. */
  asOf?: string | null;
  wasMounted: boolean;
  /** Whether the history was deleted. */
  forgotten: boolean;
  /** It is set if a fork was closed with nothing kept. */
  discarded?: true;
  /** How many entries of the plain directory were written or removed. */
  updated: number;
  bypassed: Bypass[];
  /** What the host would not take, such as an owner, an xattr or a device. After 20, the rest are counted. */
  warnings: string[];
}

/** How far an import has come. */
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
  /** It is closed once it has gone unused for this long. */
  ttlSeconds: number | null;
}

export interface OpenedFork extends ForkInfo {
  /** What was left out besides the hidden paths. */
  warnings: string[];
}

/**
 * - `mounted`: the directory is protected.
 * - `unmounted`: it is a plain directory, with its history kept.
 * - `missing`: it should be mounted. After a crash the directory shows a note, and after a shutdown it is plain.
 * - `stale`: it is mounted, but nothing serves the mount.
 */
export type WorkspaceState = 'mounted' | 'unmounted' | 'missing' | 'stale';

/** The plain files underneath the mount, which follow it. */
export interface OriginalsStatus {
  /** False for a clone that is not yet complete. */
  exist: boolean;
  /** When they last equalled the live tree, in RFC 3339. It is null if release 0.1.0 set them aside. */
  asOf: string | null;
  /** Whether they are known to equal it now. */
  current: boolean;
  /** Why they lag, if it is not only that the mount has yet to be quiet. */
  problem: string | null;
}

export interface WorkspaceStatus extends Sizes {
  id: string;
  path: string;
  state: WorkspaceState;
  /** Whether `state` is `mounted`. */
  mounted: boolean;
  /** It is null unless the workspace is mounted. */
  driver: DriverName | null;
  /** Both pids are null unless it is mounted or has a server that does not answer. */
  serverPid: number | null;
  keeperPid: number | null;
  /** How long its server has run, or 0. */
  uptimeSeconds: number;
  checkpointCount: number;
  /** The checkpoint that the live tree follows. */
  current: string | null;
  /** Whether the live tree has changed since then. Edits made while unmounted count from the next mount. */
  unsaved: boolean;
  /** What the store takes on the disk, with the reserve of 8 MiB that keeps a full disk usable. */
  storeBytes: number;
  /** Null if no checkpoint has been deleted to save space. */
  thinned: Thinned | null;
  /** The server's log, in JSON lines. */
  logPath: string;
  /** What is wrong and what to do about it, if anything is. */
  problem: string | null;
  /** It is null for a fork, and for a directory that is plain. */
  originals: OriginalsStatus | null;
  /** For a fork, the directory that it was made from. */
  origin: string | null;
  /** For a workspace, all its forks; for a fork, those made from it. */
  forks: ForkInfo[];
  /** The default one comes first. */
  remotes: RemoteInfo[];
  /** The file data that is still only on a remote. */
  absentBytes: number;
}

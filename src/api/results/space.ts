/** The results of `gc`, `du` and `purge`, and the sizes in `status`. */

export interface Sizes {
  /** The file data of the live tree, without holes. */
  liveBytes: number;
  /** The file data that the store keeps beyond that, or has yet to collect, before the savings below. */
  historyBytes: number;
  deduplicatedBytes: number;
  compressedBytes: number;
  /** The directory's own files, set aside underneath the mount. */
  originalsBytes: number;
}

export interface GcResult {
  /** The size of the store on the disk, without its reserve. */
  beforeBytes: number;
  afterBytes: number;
  freedBytes: number;
  erasedVersions: number;
  /** What could not be freed. */
  warnings: string[];
}

/** In bytes of file data, before deduplication and compression. The largest come first. */
export interface DiskUsage {
  checkpoints: { name: string; addedBytes: number; exclusiveBytes: number }[];
  /** The root is `.`. A file that lies no deeper than the depth asked for is a path of its own. */
  paths: { path: string; liveBytes: number; historyBytes: number }[];
}

export interface PurgeResult {
  preview: boolean;
  /** This includes where the paths are after a move of a directory above them. */
  paths: string[];
  /** How many files, and how many checkpoints that had any of them. */
  files: number;
  checkpoints: number;
  /** The directories whose live trees have any of the paths, and lose them too. */
  live: string[];
  freedBytes: number;
  /** Other paths that hold some of the same bytes, which therefore stay in the store. */
  stillHeldBy: string[];
  warnings: string[];
}

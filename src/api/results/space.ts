/** The results of `gc`, `du` and `purge`, and the sizes in `status`. */

export interface Sizes {
  /** The file data of the live tree, without holes. */
  liveBytes: number;
  /** The file data that the store keeps beyond that, or has yet to collect, before the savings below. */
  historyBytes: number;
  /** What deduplication saves, in packed data. */
  deduplicatedBytes: number;
  /** What compression saves, in packed data. */
  compressedBytes: number;
  /** The directory's own files, set aside underneath the mount. They are not in the store. */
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

/**
 * Bytes of file data, before deduplication and compression, with the largest first. Finding them reads the whole
 * index and no file data.
 */
export interface DiskUsage {
  /** `epochfs du` prints the two sizes as ADDED and ONLY HERE. */
  checkpoints: {
    name: string;
    /** What was written since the checkpoint before, and is still kept. */
    addedBytes: number;
    /** What no other checkpoint and no live tree has. Data that two checkpoints share counts for neither. */
    exclusiveBytes: number;
  }[];
  /** The root is `.`. A file that lies no deeper than the depth asked for is a path of its own. */
  paths: {
    path: string;
    /** What the live tree has at or below the path. */
    liveBytes: number;
    /** What only checkpoints and forks have there. A file that moved counts at its latest path. */
    historyBytes: number;
  }[];
  moments: {
    count: number;
    /** What only they have. The other sizes leave it out. */
    bytes: number;
    /** 0 if they are off. */
    budgetBytes: number;
    /** In RFC 3339. */
    earliest: string | null;
  };
  /** The ignored paths with the most history, which `exclude` could do without. */
  candidates: { pattern: string; historyBytes: number }[];
}

export interface PurgeResult {
  preview: boolean;
  /** The paths that were given, and where they are after a move of a directory above them. */
  paths: string[];
  /** How many files there are at those paths. */
  files: number;
  /** How many checkpoints had any of them. */
  checkpoints: number;
  /** The directories whose live trees have any of the paths, and lose them too. */
  live: string[];
  freedBytes: number;
  /** Other paths that hold some of the same bytes, which therefore stay in the store. */
  stillHeldBy: string[];
  /** The names of the remotes that still have any of the paths, or could not be asked. */
  remotes: string[];
  warnings: string[];
}

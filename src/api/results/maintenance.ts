/** The results of `fsck`, `export` and `restart`. */

/**
 * - `index`: a record of the index is unreadable or contradicts another.
 * - `data`: bytes of a file are missing or fail their checksum.
 * - `loss`: recovery could not apply part of the journal.
 */
export type ProblemKind = 'index' | 'data' | 'loss';

export interface Problem {
  kind: ProblemKind;
  message: string;
  /** Relative to the workspace. `?` stands for a part that cannot be read. */
  paths: string[];
  checkpoints: string[];
  /** Whether a live tree is affected. */
  live: boolean;
}

export interface CheckReport {
  /** Whether there is no problem. */
  ok: boolean;
  /** At most 1,000 are listed. */
  problems: Problem[];
  /** How many more problems there are than are listed. */
  omitted: number;
  /** Damaged journal records. Those that cost a file something are problems too. */
  warnings: string[];
  checked: { checkpoints: number; inodeVersions: number; bytes: number };
}

export interface FsckResult extends CheckReport {
  /** What a repair did. The rest of the result describes the store after that. */
  repaired: string[];
}

export interface ExportResult {
  /** False if something was left out because it is damaged. */
  ok: boolean;
  /** The checkpoint's full name, or `live`. */
  ref: string;
  /** It is `-` for a stream. */
  destination: string;
  entries: number;
  bytes: number;
  /** For a directory, some of its entries are missing. */
  damaged: { path: string; message: string }[];
  /** Owners, xattrs and special files that the destination would not take, and paths that have no history. */
  warnings: string[];
}

export interface RestartResult {
  /** False if the directory had to be mounted afresh, so that programs in it must enter it again. */
  seamless: boolean;
  /** Null if nothing is mounted, and so no server stays. */
  serverPid: number | null;
}

/** The results of `fsck`, `export` and `restart`. The SDK exports these as they are. */
import type { CheckReport } from '../../store/fsck/check.js';

export type { Problem, ProblemKind } from '../../store/fsck/findings.js';

export interface FsckResult extends CheckReport {
  /** What a repair did. The rest of the result describes the store after that. */
  repaired: string[];
}

export interface ExportResult {
  /** False if something was left out because it is damaged. */
  ok: boolean;
  /** The checkpoint's full name, or `live`. */
  ref: string;
  destination: string;
  entries: number;
  bytes: number;
  /** For a directory, some of its entries are missing. */
  damaged: { path: string; message: string }[];
  /** Owners, xattrs and devices that the destination would not take. */
  warnings: string[];
}

export interface RestartResult {
  /** False if the directory had to be mounted afresh, so that programs in it must enter it again. */
  seamless: boolean;
  /** Null if nothing is mounted, and so no server stays. */
  serverPid: number | null;
}

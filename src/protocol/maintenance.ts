/** The results of `fsck`, `export` and `restart`. The SDK exports these as they are. */
import type { CheckReport } from '../store/fsck/check.js';

export type { Problem, ProblemKind } from '../store/fsck/findings.js';

export interface FsckResult extends CheckReport {
  /** What a repair did. The rest of the result describes the store after that. */
  repaired: string[];
}

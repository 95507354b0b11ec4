/** The answers of the HTTP API that the SDK has no type for. A field is never removed or changed. */
import type { ApplyResult, Change, DiffStat, DiskUsage, Sizes, TurnRef } from '../api/results/index.js';

export type Action = 'rewind' | 'undo' | 'redo';

export type Outcome = Omit<ApplyResult, 'changes' | 'preview' | 'stamp'>;

export interface Preview extends Outcome {
  stamp: string;
  /** The changes to be taken back that no session made, as a person's edits are. */
  unattributed: Change[];
  /** While there is one, the action is refused. */
  openTurns: TurnRef[];
}

/** The totals and `folded` cover the whole difference, and `files` is one page of those that match the filter. */
export interface DiffPage extends DiffStat {
  fileCount: number;
  matchCount: number;
  offset: number;
}

export interface Usage extends Sizes, Partial<DiskUsage> {
  storeBytes: number;
}

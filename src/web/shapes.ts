/** The answers of the HTTP API that the SDK has no type for. A field is never removed or changed. */
import type { ApplyResult, DiffStat, TurnRef } from '../protocol/history.js';
import type { DiskUsage, Sizes } from '../protocol/space.js';

export type Action = 'rewind' | 'undo' | 'redo';

export type Outcome = Omit<ApplyResult, 'changes' | 'preview' | 'stamp'>;

export interface Preview extends Outcome {
  stamp: string;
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

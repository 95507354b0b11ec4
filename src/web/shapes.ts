/** The answers of the HTTP API that the SDK has no type for. A field is never removed or changed. */
import type {
  ApplyResult,
  Change,
  DiffStat,
  DiskUsage,
  Sizes,
  TurnRef,
  UndoResult,
} from '../api/results/index.js';

export type Action = 'rewind' | 'undo' | 'redo';

/** Only an undo has `step`, `steps`, `left`, `git` and `onlyIn`. */
export type Outcome = Omit<ApplyResult & Partial<UndoResult>, 'changes' | 'preview' | 'stamp'>;

export interface Preview extends Outcome {
  /** Pass it as `expect`, and the action does what the preview showed or nothing. */
  stamp: string;
  /**
   * The changes to be taken back that no session made, as a person's edits are. It is empty for a redo, and in a
   * workspace without sessions.
   */
  unattributed: Change[];
  /** While there is one, the action is refused. */
  openTurns: TurnRef[];
}

/** The totals and `folded` cover the whole difference, and `files` is one page of those that match the filter. */
export interface DiffPage extends DiffStat {
  /** How many files differ. */
  fileCount: number;
  /** How many match the filter, on all pages. */
  matchCount: number;
  offset: number;
}

/** With `largest`, it also has the first ten `checkpoints` and `paths`. */
export interface Usage extends Sizes, Partial<DiskUsage> {
  storeBytes: number;
}

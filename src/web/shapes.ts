/** The answers of the HTTP API that the SDK has no type for. A field is never removed or changed. */
import type {
  ApplyResult,
  Change,
  DiffStat,
  DiskUsage,
  MergeResult,
  Sizes,
  TurnRef,
  UndoResult,
} from '../api/results/index.js';

export type Action = 'rewind' | 'undo' | 'redo' | 'undo-hunk' | 'merge';

/** Only an undo has `step`, `steps`, `left`, `git` and `onlyIn`, and only a merge `into` and `commits`. */
export type Outcome = Omit<ApplyResult & Partial<UndoResult & MergeResult>, 'changes' | 'preview' | 'stamp'>;

export interface Preview extends Outcome {
  /** Pass it as `expect`, and the action does what the preview showed or nothing. */
  stamp: string;
  /**
   * The changes to be taken back that no session made, as a person's edits are. It is empty for any action but a
   * rewind or an undo, and in a workspace without sessions.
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

/**
 * The counts of files and lines are git's: they leave out directories and what git ignores, and a directory that moved
 * counts as its files. `files` is one page of those that match the filter, with the ignored ones last.
 */
export interface ChangePage extends DiffPage {
  /** How many ignored files are listed, besides those in `folded`. */
  ignoredCount: number;
  /** How many directories are listed, since they are empty or their attributes changed. */
  directoryCount: number;
  /** Whether a file's comparison timed out, so that the counts of lines may be too high. */
  timedOut: boolean;
  /** False if these are only the first few files, which the counts then are of. */
  complete: boolean;
  /** It differs whenever the later state does. */
  state: string;
}

/** With `largest`, it also has `moments`, and the first ten `checkpoints` and `paths`. */
export interface Usage extends Sizes, Partial<DiskUsage> {
  storeBytes: number;
  /** Those of `paths` that have something in them. */
  directories?: string[];
}

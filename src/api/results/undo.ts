import type { Change, GitHead, HeadMove, DiffStat } from './changes.js';
import type { Failure } from './failure.js';
import type { Refusal } from './rules.js';
import type { TurnRef } from './sessions.js';

/** What going back does, or would do. Paths are as in `Change`. */
export interface Effects {
  /** What differs from the live tree to the result. */
  changes: Change[];
  written: string[];
  deleted: string[];
  /** The turns whose changes are taken back. */
  droppedTurns: TurnRef[];
  /** Changes that are lost, and that someone other than the named session, or else the target's, made. */
  overwritten: Change[];
}

/** Lines that both sides of a conflict have changed. A text of over 20,000 characters ends with `[…]` there. */
export interface Overlap {
  /** Where they begin in the file as it is now, from 1. */
  line: number;
  /** The lines as they are now. */
  current: string;
  /** What the undo or the merge would put in their place. */
  incoming: string;
}

/** Which lines of an overlap stay. With `both`, the current ones come first. */
export type Choice = 'current' | 'incoming' | 'both';

export interface ApplyResult extends Effects {
  /** The checkpoint that the files go to, or that the step began at. Null for a merge. */
  target: string | null;
  preview: boolean;
  /** Only in a preview. Pass it as `expect` to do just what the preview shows, or nothing. */
  stamp?: string;
  /** The checkpoint that was taken of unsaved work, if there was any. */
  saved: string | null;
  /** Paths that someone else also changed. Unless this is a preview, `force` overwrote them, or `markers` left them to you. A preview also lists what is locked, or stuck in git. */
  conflicts: string[];
  /** Whether `markers`, which was not given, would let the command go on and show one of them. */
  markable: boolean;
  /** Given with `choices`: the files that can be settled by lines. One with a choice for each is no conflict. */
  overlaps?: { path: string; overlaps: Overlap[] }[];
  /** Whether `force` was given. */
  forced: boolean;
  /** Those of them that have git's markers in them now. */
  marked: string[];
  /** The files in which only some lines go back, and others' edits stay. */
  merged: string[];
  /** The ignored files and directories, and the repositories, that stay because others have changed or locked them. */
  kept: string[];
  /** The repositories among those. Only a rollback to `target` brings the old ones back. */
  keptRepositories: string[];
  /** The refs and index entries that cannot go back even with `force`, each with the cause, such as a pruned commit. */
  stuckInGit: string[];
  /** The ignored directories in which something changes. */
  ignored: string[];
  /** How git's HEAD has moved since the target, which the files going back does not undo. */
  headMoved: HeadMove | null;
}

export interface UndoStep {
  kind: 'turn' | 'merge' | 'checkpoint';
  session: string | null;
  turn: number | null;
  /** For a merge: the fork's path, or else a checkpoint that has what was merged. Left out if neither is kept. */
  from?: string;
}

export interface UndoResult extends ApplyResult {
  /** What is taken back; of several, the earliest. For a `checkpoint`, all that has changed since `target`. */
  step: UndoStep;
  /** Set if everyone's changes since a checkpoint go back: its name, and the last turn or merge before it. */
  everyone?: { since: string; lastStep: UndoStep | null };
  /** How many steps are taken back. */
  steps: number;
  /** The source files that others wrote during the turn. Their changes stay, or come back if the turn deleted them. */
  left: string[];
  /** The refs, settings and `index` that the turn changed. They stay unless `git` was set, and then only those that go back are listed. */
  git: string[];
  /** Unless `git` was set: the conflicts that it would meet. */
  gitConflicts: string[];
  /** If the turn changed no file but version control's: those directories, such as `.git`. */
  onlyIn: string[];
}

export interface MergeResult extends ApplyResult {
  /** The directory that received the changes. */
  into: string;
  /** The fork's HEAD, if it has commits of its own. They are not merged. */
  commits: GitHead | null;
}

/** The linked git worktrees whose records a rollback takes away or brings back, by their absolute paths. */
export interface WorktreeChanges {
  /** Git no longer knows these. The files of one outside the workspace stay, but git does not work there. */
  orphaned: string[];
  /** Git knows these again, even one outside the workspace whose files have been removed. */
  revived: string[];
}

export interface RollbackResult {
  /** The checkpoint's whole name. */
  target: string;
  /** The checkpoint that was taken of unsaved work, if there was any. */
  saved: string | null;
  /** The checkpoint that holds the state before the rollback: roll back to it to return. */
  previous: string;
  /** How many files and directories differ from before, if only in their times. */
  changed: number;
  /** Whether those are so few and so small that a `diff` from `previous` is quick. */
  small: boolean;
  headMove: HeadMove | null;
  worktrees: WorktreeChanges;
}

/** A file that would change while a process holds a POSIX lock on it, or on another file of its database. */
export interface LockedFile {
  path: string;
  /** This and `command` are null if the server cannot see the process. */
  pid: number | null;
  command: string | null;
}

export interface RollbackPreview extends Effects {
  target: string;
  /** Whether it would first take a checkpoint. */
  unsaved: boolean;
  /** With any of these, the rollback is refused unless it has `force`. */
  locked: LockedFile[];
  headMove: HeadMove | null;
  worktrees: WorktreeChanges;
}

export interface RunResult {
  session: string;
  /** As a shell gives it: 128 plus the number of a signal, 127 if there is no such command, 126 if it cannot run. */
  exitCode: number;
  signal: NodeJS.Signals | null;
  /** Why the command could not be started. */
  error: string | null;
  /** The checkpoint before the command. */
  before: string;
  /** The checkpoint after it. */
  after: string | null;
  /** What was taken back after a failure. */
  reverted: ApplyResult | null;
  /** What went wrong after the command had ended, such as a conflict. It does not hide the exit code. */
  problem: Failure | null;
  /** What rules kept it from changing, and whatever sessions it started. */
  refused: Refusal[];
  /** The new fork that it ran in, and what changed there. The changes are null if they cannot be read. */
  fork: { path: string; changes: DiffStat | null } | null;
}

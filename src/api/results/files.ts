/** The history of single files: their versions, who wrote them, and what has gone. */
import type { Change, DiffStat, FileType } from './changes.js';
import type { CheckpointInfo } from './checkpoints.js';

/** Who made a change. */
export interface Author {
  /**
   * - `session`: an agent's session.
   * - `person`: a process that is in no session.
   * - `mount`: it came with the mount.
   * - `merge` and `restore`: a merge did, or an undo, a revert or a recovery, from a state that is no longer kept.
   * - `several`: more than one of these, and no state between them is kept.
   */
  kind: 'session' | 'person' | 'mount' | 'merge' | 'restore' | 'several';
  session: string | null;
  /** Null if the session marks no turns, or their checkpoints have gone. */
  turn: number | null;
  prompt: string | null;
  /** For `several`: who, where null is no session. */
  sessions?: (string | null)[];
}

/** A version of a path, or its removal. */
export interface FileVersion {
  /** The first checkpoint that has it. Null if only moments or the live tree do. */
  checkpoint: CheckpointInfo | null;
  /** A REF for a state that has it: an id such as `epoch/12`, or `live`. */
  ref: string;
  /** The same for the version before it. */
  previous: string | null;
  /** When it was written, to within a second, in RFC 3339. */
  time: string;
  author: Author;
  /** Whether it is on the live tree's line, on one that was left, as by a rollback, or on another machine's. */
  standing: 'current' | 'abandoned' | 'elsewhere';
  change: Change;
  /** Null if the path was removed. */
  size: number | null;
  /** Given if `patch` was set: what it changed, as a unified diff. */
  patch?: string;
}

export interface DeletedPath {
  path: string;
  type: FileType;
  /** For a directory, the files that it held at one time or another. */
  files: number;
  /** Null for a directory. */
  size: number | null;
  /** A REF for the last state that has it. */
  ref: string;
  /** About when it went, in RFC 3339. */
  time: string;
  /** Who deleted it. Null if a rollback took it away. */
  author: Author | null;
  /** Whether it was last seen on a line that was left, as by a rollback. */
  abandoned: boolean;
}

export interface Recovered {
  path: string;
  type: FileType;
  files: number;
  /** The state that it came from, and when that was, in RFC 3339. */
  ref: string;
  time: string;
}

export interface BlamedLine extends Author {
  /** From 1. */
  line: number;
  text: string;
  /** A REF for the first state that has it, and when it was written, in RFC 3339. */
  ref: string;
  time: string;
}

export interface Blame {
  path: string;
  lines: BlamedLine[];
}

export interface Exclusions {
  /** In gitignore's syntax. */
  patterns: string[];
}

export interface ChangedExclusions extends Exclusions {
  /** They name the new patterns that match nothing, and the files of git's that lose their history. */
  warnings: string[];
}

/** A checkpoint or a moment. */
export interface StateInfo {
  /** An id such as `epoch/12`, or `live`. */
  ref: string;
  /** A checkpoint's name, an `@` and a moment's time, or `live`. */
  name: string;
  /** In RFC 3339. */
  time: string;
}

export interface BisectRun extends StateInfo {
  outcome: 'good' | 'bad' | 'skipped';
  /** Null if it ran out of time, which counts as bad. */
  exitCode: number | null;
  durationMs: number;
}

export interface BisectResult {
  /** The name of the first checkpoint at which the command fails, or `live`. Null if skipped ones leave that open. */
  firstBad: string | null;
  /** The last at which it passes. */
  lastGood: string;
  /** Those that may be the first bad one, oldest first. Without skips there is one. */
  candidates: string[];
  /** The turn that broke it. All three are null if no turn is known to have. */
  session: string | null;
  turn: number | null;
  prompt: string | null;
  /** Whose changes may have broken it, where null is no session. It is empty while the workspace has no sessions. */
  writers: (string | null)[];
  /** With `moments`: the first bad one on the way to that checkpoint, if there is one before it. */
  moment: StateInfo | null;
  /** The last good state and the first bad one, as REFs, and what differs between them. */
  from: string;
  to: string;
  changes: DiffStat;
  /** The command that takes back just that turn. */
  undo: string | null;
  /** The end of what the command printed at the first bad state. */
  output: string;
  /** In the order in which they ended. */
  runs: BisectRun[];
  warnings: string[];
}

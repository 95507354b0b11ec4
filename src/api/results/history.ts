/** The results of going back, looking, sessions and forks. The SDK exports these as they are. */
import type { ContentKind } from '../../history/diff/lines/compare.js';
import type { Change, CheckpointInfo, DriverName, GitHead, HeadMove } from './types.js';

export type { ContentKind };

export interface TurnRef {
  session: string;
  turn: number;
}

export interface OpenTurn extends TurnRef {
  /** The turn lasts no longer than this process. */
  pid: number;
  /** Null if it has been deleted. */
  start: CheckpointInfo | null;
}

/** What going back does, or would do. Paths are as in `Change`. */
export interface Effects {
  changes: Change[];
  written: string[];
  deleted: string[];
  /** The turns whose changes are taken back. */
  droppedTurns: TurnRef[];
  /** Changes that are lost and were made by someone other than the session in question. */
  overwritten: Change[];
}

export interface ApplyResult extends Effects {
  /** The checkpoint that the files go to. Null for a merge. */
  target: string | null;
  preview: boolean;
  /** Only in a preview. Pass it as `expect` to do just what the preview shows, or nothing. */
  stamp?: string;
  /** The checkpoint that was taken of unsaved work, if there was any. */
  saved: string | null;
  /** Paths that someone else also changed. Unless this is a preview, they were overwritten by force. */
  conflicts: string[];
  /** How git's HEAD has moved since the target, which the files going back does not undo. */
  headMoved: HeadMove | null;
}

export interface MergeResult extends ApplyResult {
  /** The directory that received the changes. */
  into: string;
  /** The fork's HEAD, if it has commits of its own. They are not merged. */
  commits: GitHead | null;
}

export interface FileStat extends Change {
  content: ContentKind;
  added: number;
  removed: number;
  /** True if the comparison ran out of time, and the file counts as replaced whole. */
  timedOut: boolean;
  /** Its mtime on the later side. Null if it was removed. */
  modifiedAt: string | null;
}

export interface DiffStat {
  files: FileStat[];
  /** Each `.git` and git-ignored directory that has changes, with their number. */
  folded: { path: string; changes: number }[];
  added: number;
  removed: number;
}

export interface LogEntry extends CheckpointInfo {
  /** Unique in the workspace and its forks, as names are not. */
  epoch: number;
  parentEpoch: number | null;
  /** The fork that it was taken in, or null for the workspace itself. */
  fork: string | null;
  /** The directories whose live trees follow it directly. */
  heads: string[];
  /** Whether no live tree descends from it. */
  abandoned: boolean;
}

export interface FileVersion {
  /** Null for the live tree. */
  checkpoint: CheckpointInfo | null;
  change: Change;
  /** Null if the path was removed. */
  size: number | null;
}

export interface CheckpointDescription extends CheckpointInfo {
  gitHead: GitHead | null;
  /** Since its parent. */
  changes: DiffStat;
}

export interface SessionInfo {
  id: string;
  createdAt: string;
  turns: number;
  /** Whether its latest turn is open, and the process that opened it is alive. */
  turnOpen: boolean;
  checkpointCount: number;
  latest: string | null;
}

export interface ForkInfo {
  path: string;
  /** The directory that it was made from, and that a merge goes to. */
  origin: string;
  /** The checkpoint that it was made from, unless that has been deleted. */
  base: string | null;
  mounted: boolean;
  driver: DriverName | null;
  checkpointCount: number;
}

export type WatchEvent = { time: string } & (
  | { type: 'ready' }
  | { type: 'checkpoint'; name: string; kind: CheckpointInfo['kind']; session: string | null }
  /** The visible tree was switched, or chosen changes were applied to it. */
  | { type: 'rollback' | 'revert' | 'merge'; target: string | null }
  | { type: 'delete' }
  /** The checkpoint of this name has got its handoff. */
  | { type: 'handoff'; name: string }
  | { type: 'turn'; session: string; turn: number; open: boolean }
  /** If `truncated`, there were more. A moved directory stands for all that is below it. */
  | { type: 'change'; paths: string[]; truncated: boolean }
);

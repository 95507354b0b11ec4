import type { Change, DiffStat, GitHead } from './changes.js';
import type { HandoffSummary } from './handoff.js';

/** `safety` checkpoints are those that epochfs takes so that a command destroys nothing. */
export type CheckpointKind = 'named' | 'automatic' | 'safety';

export interface CheckpointInfo {
  name: string;
  kind: CheckpointKind;
  pinned: boolean;
  /** RFC 3339, in UTC. */
  createdAt: string;
  message: string | null;
  metadata: unknown;
  /** The checkpoint that this one follows on its line. */
  parent: string | null;
  session: string | null;
  /** For a checkpoint at the edge of a turn: the turn's number, and which edge. */
  turn: number | null;
  edge: 'start' | 'end' | null;
  /** The paths that a revert to it is limited to. */
  only: string[] | null;
  /** Left out unless it was taken by `save`. */
  handoff?: HandoffSummary;
}

export interface ListedCheckpoint extends CheckpointInfo {
  children: string[];
  /** Whether the live tree follows this checkpoint directly. */
  current: boolean;
}

export interface TakenCheckpoint extends CheckpointInfo {
  /** Given if the store is over its size limit, or the settings cannot be read. */
  warning?: string;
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

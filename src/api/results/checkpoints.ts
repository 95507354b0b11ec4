import type { DiffStat, GitHead } from './changes.js';
import type { HandoffSummary } from './handoff.js';
import type { Refusal } from './rules.js';

export type CheckpointKind =
  /** `checkpoint`, `save` or `ws-ckpt` took it, or it holds the last state of a fork. */
  | 'named'
  /** A turn, a schedule or a program took it. */
  | 'automatic'
  /** epochfs took it so that a command destroys nothing. */
  | 'safety';

export interface CheckpointInfo {
  /** Where it was taken, if it was pulled. */
  machine?: string;
  name: string;
  kind: CheckpointKind;
  pinned: boolean;
  /** The time in RFC 3339, in UTC. */
  createdAt: string;
  message: string | null;
  /** The JSON value that was given, or null. Numbers are kept as doubles. */
  metadata: unknown;
  /** The checkpoint that this one follows on its line. */
  parent: string | null;
  /** The session that it belongs to. */
  session: string | null;
  /** The number of the turn that it belongs to. */
  turn: number | null;
  /** Which edge of that turn it marks. */
  edge: 'start' | 'end' | null;
  /** Given at the end of a turn that was interrupted, failed, or whose process died. */
  cutShort?: true;
  /** Given at the end of a turn in which rules refused changes: the first 50. A session keeps its latest 200. */
  refused?: Refusal[];
  /** The paths that a revert or an undo to it is limited to. It still holds the whole tree. */
  only: string[] | null;
  /** It is left out unless `save` took the checkpoint. */
  handoff?: HandoffSummary;
}

export interface ListedCheckpoint extends CheckpointInfo {
  /** The names of the checkpoints that follow it. */
  children: string[];
  /** Whether the live tree follows this checkpoint directly. */
  current: boolean;
}

export interface TakenCheckpoint extends CheckpointInfo {
  /** Given if the store is over its size limit, or the settings cannot be read. */
  warning?: string;
}

export interface LogEntry extends CheckpointInfo {
  /** A number that is unique in the workspace and its forks, as names are not. */
  epoch: number;
  parentEpoch: number | null;
  /** The fork that it was taken in, or null for the workspace itself. */
  fork: string | null;
  /** The directories whose live trees follow it directly. */
  heads: string[];
  /** Whether no live tree descends from it. */
  abandoned: boolean;
}

export interface CheckpointDescription extends CheckpointInfo {
  gitHead: GitHead | null;
  /** What changed since its parent. */
  changes: DiffStat;
}

/** The history as the review page and the HTTP API show it. A field is never removed or changed. */
import type { CheckpointInfo } from './checkpoints.js';
import type { TurnRef } from './sessions.js';

export interface TimelineEntry extends Omit<CheckpointInfo, 'metadata' | 'parent' | 'only'> {
  /** A REF, such as `epoch/12`, that means this checkpoint and no other, in the workspace and all its forks. */
  id: string;
  /**
   * The id of the checkpoint whose files it went on from, among those listed. After an undo, that is the undo's
   * target.
   */
  follows: string | null;
  /** Where its own changes begin: for the end of a turn its start, and otherwise the checkpoint before it. */
  base: string | null;
  /** Where its session's changes begin. With no session, the oldest checkpoint. */
  sessionStart: string;
  /** The fork that it was taken in, or null for the workspace itself. */
  fork: string | null;
  /**
   * - `current`: this directory has its changes.
   * - `undone`: it had them, until a revert or an undo.
   * - `elsewhere`: another directory of the workspace has them.
   * - `abandoned`: none has.
   */
  standing: 'current' | 'undone' | 'elsewhere' | 'abandoned';
}

/** The workspace itself, or one of its forks. */
export interface TimelineDirectory {
  path: string;
  mounted: boolean;
  /** For a fork, the directory that a merge goes to. */
  origin: string | null;
  /** For a fork, the id of the checkpoint at which its own changes begin, unless that has been deleted. */
  start: string | null;
  /** For a fork, how many checkpoints go if it is discarded. */
  checkpointCount: number;
  canRedo: boolean;
}

export interface Timeline {
  path: string;
  mounted: boolean;
  /** The checkpoint that the live tree goes on from. */
  head: TimelineEntry | null;
  openTurns: (TurnRef & { start: TimelineEntry | null })[];
  /** The step back that a redo would reverse. `from` is an id. `paths` and `session` are null unless they limited it. */
  rewound: { from: string; to: TimelineEntry; paths: string[] | null; session: string | null } | null;
  /** The workspace first. */
  directories: TimelineDirectory[];
  /** The 200 sessions with the latest checkpoints, each with its first prompt. */
  sessions: { id: string; message: string | null }[];
  /** Newest first. A message is cut at 1,000 characters. */
  checkpoints: TimelineEntry[];
  /** How many checkpoints there are on all pages. */
  total: number;
  /** Pass it as `before` for the next page. Null on the last. */
  next: string | null;
}

/** The history as the review page and the HTTP API show it. A field is never removed or changed. */
import type { TurnRef } from './history.js';
import type { CheckpointInfo } from './types.js';

export interface TimelineEntry extends Omit<CheckpointInfo, 'metadata' | 'parent' | 'only'> {
  /** A REF that means this checkpoint and no other, in the workspace and all its forks. */
  id: string;
  /** The id of the checkpoint whose files it went on from. After an undo, that is the undo's target. */
  follows: string | null;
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

export interface Timeline {
  path: string;
  mounted: boolean;
  /** The id of the checkpoint that the live tree goes on from. */
  head: string | null;
  openTurns: TurnRef[];
  /** Newest first. A message is cut at 1,000 characters. */
  checkpoints: TimelineEntry[];
}

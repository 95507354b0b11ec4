import type { CheckpointInfo } from './checkpoints.js';

export type WatchEvent = { time: string } &
  /** It comes first, and again after the server was replaced, when events may have been missed. */
  (
    | { type: 'ready' }
    | { type: 'checkpoint'; name: string; kind: CheckpointInfo['kind']; session: string | null }
    /**
     * `rollback` is also the redo of one, and `revert` is also an undo or a redo. `target` is null for a merge
     * into this directory, and for a revert that paths limited.
     */
    | { type: 'rollback' | 'revert' | 'merge'; target: string | null }
    /** Some checkpoints were deleted. */
    | { type: 'delete' }
    /** The checkpoint of this name has got its handoff, or a purge has rewritten that. */
    | { type: 'handoff'; name: string }
    /** A turn began or ended. */
    | { type: 'turn'; session: string; turn: number; open: boolean }
    /**
     * Paths were written or restored. They are gathered for 50 ms, and `truncated` says that there were over
     * 10,000. A moved directory stands for all that is below it.
     */
    | { type: 'change'; paths: string[]; truncated: boolean }
  );

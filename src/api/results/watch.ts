import type { CheckpointInfo } from './checkpoints.js';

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

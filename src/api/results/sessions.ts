import type { CheckpointInfo } from './checkpoints.js';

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

export interface SessionInfo {
  id: string;
  createdAt: string;
  turns: number;
  /** Whether its latest turn is open, and the process that opened it is alive. */
  turnOpen: boolean;
  checkpointCount: number;
  latest: string | null;
}

/** Remotes, and what goes to them and comes from them. */

export interface RemoteInfo {
  name: string;
  /** `s3://BUCKET/PREFIX`, or a directory's absolute path. */
  url: string;
  /** When it is pushed to unasked: `turns`, a cron expression, or null for never. */
  auto: string | null;
  /** How many checkpoints have yet to be pushed, and when the oldest of them was taken, in RFC 3339. */
  behind: number;
  behindSince: string | null;
  /** When a push last ended well, in RFC 3339. */
  pushedAt: string | null;
  /** Why the last push or fetch in the background failed, if it did. */
  problem: string | null;
}

/** What went over the wire, apart from listings' answers, HTTP's own bytes, retries and a listing's further pages. */
export interface Traffic {
  requests: number;
  sentBytes: number;
  receivedBytes: number;
}

export interface TransferProgress extends Traffic {
  /** How many checkpoints are done. */
  checkpoints: number;
  totalCheckpoints: number;
}

export interface PushResult extends Traffic {
  remote: string;
  url: string;
  /** The names of those that were sent. */
  checkpoints: string[];
  /** Whether the files have changed since the last checkpoint. That is not pushed. */
  unsaved: boolean;
}

export interface RemoteCheckpointInfo {
  /** Its name there. Two machines may have used the same. */
  name: string;
  /** The host's name, and four digits of that workspace's own. */
  machine: string;
  /** In RFC 3339. */
  createdAt: string;
  message: string | null;
  /** Its name in this workspace, which is `NAME@MACHINE` if the other was taken. Null if it is not here. */
  localName: string | null;
}

export interface PullResult extends Traffic {
  remote: string;
  url: string;
  /** Those that are new here, oldest first. */
  checkpoints: RemoteCheckpointInfo[];
  /** The file data that has yet to be fetched. */
  absentBytes: number;
  warnings: string[];
}

export interface CloneResult extends PullResult {
  path: string;
  /** The one that the directory shows. */
  checkpoint: string;
}

export interface RemoteCheck {
  remote: string;
  ok: boolean;
  checkpoints: number;
  /** What its packs take. */
  bytes: number;
  /** The names of the checkpoints that cannot be read whole. */
  incomplete: string[];
  problems: string[];
}

export interface RemotePruned {
  remote: string;
  preview: boolean;
  /** The checkpoints that it no longer lists. */
  forgotten: RemoteCheckpointInfo[];
  /** Those that lost the paths. */
  stripped: RemoteCheckpointInfo[];
  freedBytes: number;
  /** What a later prune can free, once the grace has passed. */
  waitingBytes: number;
  /** The clones that are incomplete and the pushes that are under way, whose data stays. `since` is in RFC 3339. */
  claims: { machine: string; since: string }[];
}

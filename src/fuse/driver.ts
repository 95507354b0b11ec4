import type { DriverName } from '../api/results/index.js';
import type { Caches } from '../vfs/types.js';

export interface MountRequest {
  path: string;
  /** Appears in the mount table. */
  source: string;
  allowOther: boolean;
}

/** What a successor needs to go on serving a mount. */
export interface Handover {
  fd: number;
  features: string[];
}

/** One mount being served. */
export interface Driver extends Caches {
  readonly name: DriverName;
  /** Undefined if the mount cannot outlive this process. */
  readonly handover: Handover | undefined;
  /** Resolves when the kernel has ended the connection, or `close` has. */
  readonly closed: Promise<void>;
  /** Set if it can tell, without reading the whole mount table, that its mount is still at its path. */
  readonly isSurelyInPlace?: boolean;
  /** Serves some of the requests that are waiting, before it returns. It must not be called from inside a request. */
  serveWaiting?(): void;
  /** Resolves when no helper of ours is using the mount. */
  quiet?(): Promise<void>;
  /** Stops serving. Once no process holds the descriptor, whoever still uses the mount gets ENOTCONN. */
  close(): Promise<void>;
}

import { EpochfsError } from '../system/errors.js';

export interface Listed {
  /** From the remote's root, such as `packs/NAME`. */
  name: string;
  size: number;
  /** Milliseconds since 1970. */
  modified: number;
}

export type ByteRange = readonly [start: number, end: number];

/** Where a remote's objects are. A listing must show every put and delete that has ended. No put is conditional. */
export interface Backend {
  list(folder: string): Promise<Listed[]>;
  /** Undefined if there is no such object. A range ends where the object does. */
  get(name: string, range?: ByteRange): Promise<Buffer | undefined>;
  /** The object appears whole or not at all. */
  put(name: string, data: Buffer): Promise<void>;
  delete(name: string): Promise<void>;
}

export function remoteDamaged(what: string): EpochfsError {
  return new EpochfsError('REMOTE_DAMAGED', what, 'run `epochfs remote check` to see what is affected');
}

import type { ByteString } from '../system/bytes.js';
import type { Requester } from '../system/tasks.js';
import type { Range } from './data/ranges.js';
import type { Epoch, Ino, Inode, Link } from './types.js';

export interface Child {
  name: ByteString;
  ino: Ino;
}

/** Returns false to end the listing. `type` is the mode's top four bits, and `next` the offset that resumes after it. */
export type Visitor = (name: ByteString, ino: Ino, type: number, next: number) => boolean;

/** A part of a file that is no hole. It has a `chunk` if it lies in one, and then may be all of that. */
export interface FilePiece {
  offset: number;
  length: number;
  chunk?: string;
  isWhole: boolean;
}

/**
 * The tree as one epoch sees it. What it returns belongs to the store and must not be changed, and an
 * `Inode` that it is given must be one that it returned.
 */
export interface View {
  readonly epoch: Epoch;
  /** Whom it is read for. Once they have left, a read throws `Cancelled`, which is what ends their loops. */
  readonly requester: Requester;
  find(ino: Ino): Inode | undefined;
  /** For an inode that must exist. */
  inode(ino: Ino): Inode;
  child(directory: Inode, name: ByteString): Ino | undefined;
  /** Lists from offset `after`. An entry keeps its offset while others come and go, and none is below 16. */
  list(directory: Inode, after: number, visit: Visitor): void;
  entries(directory: Inode): Child[];
  /** Like `entries`, but damage costs only the entries that it hides. */
  readableEntries(directory: Inode, onDamage: (error: unknown) => void): Child[];
  /** Follows a path from the root, but no symbolic link. */
  resolve(path: ByteString): Ino | undefined;
  /** The path of an inode's first name, without a leading slash. The root's is empty. */
  pathOf(ino: Ino): ByteString;
  pathOfLink(link: Link): ByteString;
  /** Fills `target` from `offset` on, as far as the file goes, and returns how far that is. */
  readAt(ino: Ino, offset: number, target: Buffer): number;
  /** The start of a file, or all of it. */
  content(ino: Ino, limit?: number): Buffer;
  /** The parts of a file that are not holes, at most a megabyte at a time. Each is valid until the next. */
  blocks(ino: Ino): Iterable<[offset: number, data: Buffer]>;
  /** The same parts, in order, without reading them. */
  pieces(ino: Ino): FilePiece[];
  /** Where a file is not a hole, in order. */
  dataRanges(file: Inode): Range[];
  /** Where the next data or hole is, at or after `offset`. The end of the file counts as a hole. */
  seek(file: Inode, offset: number, wanted: 'data' | 'hole'): number;
  /** Outside these ranges, a file is known to equal another without reading either. */
  rangesThatMayDiffer(ino: Ino, other: View, otherIno: Ino): Range[];
}

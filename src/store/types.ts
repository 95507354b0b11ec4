import { constants } from 'node:fs';
import type { ByteString } from '../system/bytes.js';

/** Survives a rename and a remount; never reused within a workspace. */
export type Ino = number & { readonly brand: 'Ino' };
/** A node of the history tree. A child's number is always greater than its parent's. */
export type Epoch = number & { readonly brand: 'Epoch' };
export type BranchId = number & { readonly brand: 'BranchId' };
export type SessionNumber = number & { readonly brand: 'SessionNumber' };
export type Time = readonly [seconds: number, nanoseconds: number];
export type Link = readonly [directory: Ino, name: ByteString];
export type Xattr = readonly [name: ByteString, value: Uint8Array];

export const NO_SESSION = 0 as SessionNumber;
/** The kernel writes back a shared mapping on its own, and does not say for whom. */
export const UNKNOWN_SESSION = -1 as SessionNumber;
export const NO_INO = 0 as Ino;
export const ROOT = 1 as Ino;
export const MAIN = 1 as BranchId;
export const NO_EPOCH = 0 as Epoch;
/** An inode number and a checkpoint's slot together make a 53-bit node id. */
export const INO_LIMIT = 2 ** 34;
export const SLOT_LIMIT = 2 ** 19 - 1;

/** The number that is given out after this one. */
export function successor<Id extends Ino | Epoch | BranchId | SessionNumber>(id: Id): Id {
  return (id + 1) as Id;
}

/** The rows of a B-tree are sorted by their first field, and are replaced, never changed. */
export type Row = readonly [key: number, ...fields: unknown[]];
export type PageId = number;

/** At height 0 a page holds the tree's rows; above that, one row for each child. */
export interface Page {
  height: number;
  rows: Row[];
}

export interface Inode {
  mode: number;
  uid: number;
  gid: number;
  rdev: number;
  /** For a directory, the number of entries. */
  size: number;
  /** Bytes that extents cover, so without holes. */
  allocated: number;
  subdirectories: number;
  /** In limbo, how often the kernel has seen this directory removed. */
  generation: number;
  atime: Time;
  mtime: Time;
  ctime: Time;
  /** When it was made, here or in the directory that it was imported from. */
  btime: Time;
  /** Every name of this inode: its path is found without a search. */
  links: readonly Link[];
  xattrs: readonly Xattr[];
  target: ByteString;
  /** Set on an old version of a file whose bytes have been let go. No live tree has one. */
  dropped?: true;
}

/** Only `root` is ever changed in place; the other arrays are replaced, so a copy may share them. */
export interface InodeRecord extends Inode {
  /** The top page of a directory's entries or a file's extents. */
  root: Page;
}

/** What an edit can set. */
export interface Attributes {
  /** Permission bits only. */
  mode?: number;
  uid?: number;
  gid?: number;
  atime?: Time;
  mtime?: Time;
  btime?: Time;
}

export interface BranchRecord {
  id: BranchId;
  /** The open epoch. */
  head: Epoch;
  /** An epoch with no parent, which holds the inodes that have no name but may still be open. */
  limbo: Epoch;
  /** The state before a rollback, for as long as the kernel may still cache parts of it. */
  former: Epoch;
  /** Whether that rollback has yet to give the files that it changed a fresh mtime, or those of them that are sources. */
  touch: Touching;
  /** The time of the latest edit or application. */
  changedAt?: Time;
  /** The kernel's ids of the latest requests applied, so that a resent one is not applied again. */
  requests: number[];
  /** The id of the latest rename between directories. Its answer can be late, and the kernel makes one at a time. */
  move?: number;
  /** What `redo` can reverse, latest last. */
  redo: readonly Undone[];
  /** Whether the tree has changed since the last rollback, revert, undo or redo. */
  edited: boolean;
  /** Null for the workspace's own branch. */
  fork: Fork | null;
  /** On the workspace's own branch: the patterns of the paths that no session may change, in any branch. */
  rules?: readonly string[];
  /** There too: the paths that have no history. */
  exclusions?: readonly Exclusion[];
}

export type Touching = boolean | 'sources';

export interface Exclusion {
  pattern: string;
  /** What was written before this epoch stays in the history. */
  since: Epoch;
}

/** A sealed epoch with a time and no name: what a branch was from that time on. */
export interface Moment {
  epoch: Epoch;
  branch: BranchId;
  /** Milliseconds since 1970, by a clock that is never set back. */
  time: number;
  /** How far that clock was ahead of the machine's. */
  skew: number;
  /** Set once it may have lost its large and its ignored files. */
  partial?: true;
}

/** It always shows the branch as it now is. */
export type Branch = Readonly<Omit<BranchRecord, 'requests' | 'move' | 'edited'>>;

/** The ignored paths that a merge left as they were, and the fork's state since which they have not been merged. */
export interface Unmerged {
  paths: ByteString[];
  since: Epoch;
}

export interface Fork {
  path: string;
  origin: BranchId;
  /** The state that it was made from. */
  base: Epoch;
  /** Its state at each of the latest merges, and the epoch of the origin that received it. Oldest first. */
  merged: { state: Epoch; into: Epoch; kept?: Unmerged }[];
  allowOther: boolean;
  /** Whether the directory was made for it, and so goes with it. */
  ownsDirectory: boolean;
  /** It is for running tests in, and its last state is not kept. */
  throwaway?: boolean;
  /** Its first `base`, once closing the fork that it came from has changed that. */
  start?: Epoch;
  /** The session that made it. */
  session?: SessionNumber;
  /** For how many seconds it may go unused. */
  ttl?: number;
  /** The paths that have yet to be taken out of it. */
  hiding?: readonly ByteString[];
  /** Set if it, or a fork that it came from, hides paths. It may read only this epoch and those below it. */
  floor?: Epoch;
  /** What epochfs changed to set it up, which no merge carries. Newest first. */
  setUp?: readonly { before: Epoch; after: Epoch }[];
}

/** What a fork's set-up decides. */
export type ForkSetUp = Pick<Fork, 'floor' | 'setUp'>;

/** The states that a fork needs whole. */
export function epochsKeptBy(fork: Fork | null): Epoch[] {
  if (!fork) return [];
  const setUp = fork.setUp?.flatMap(({ before, after }) => [before, after]) ?? [];
  return [fork.base, ...fork.merged.flatMap(({ state, kept }) => [state, kept?.since ?? state]), ...setUp];
}

/** One undo or rollback, from the checkpoint at `state` to the one at `target`. */
export interface Undone {
  state: Epoch;
  target: Epoch;
  /** The epoch that the revert or the undo made. Format 1 did not record it. */
  applied?: Epoch;
  /** Set if it also took back refs and the index. */
  git?: true;
  /** Null for a rollback, which takes everything. */
  scope: { session: SessionNumber; paths: ByteString[] | null } | null;
}

/** What an application took back: the changes that a session, or anyone, made after an epoch. */
export interface TakenBack {
  epoch: Epoch;
  session: SessionNumber;
  /** Set for a turn: only what its processes wrote, up to this epoch. */
  until?: Epoch;
  /** Set if that includes what they did to git's refs and index. */
  git?: true;
  /** Set for a redo, and for the undo of a merge: only the application that made this epoch. */
  reverses?: Epoch;
}

/**
 * Why an epoch that has no name keeps its whole tree: it parts two writers of one file, or an application or a merge
 * made it. That ends when the checkpoint before it or after it is deleted.
 */
export type Boundary = 'writers' | 'application' | 'merge';

export interface Session {
  number: SessionNumber;
  id: string;
  createdAt: number;
  /** How many turns have been opened. */
  turns: number;
  /** The turn that has not been closed. It counts only while its process lives. */
  open: { branch: BranchId; boot: string; pid: number; started: number } | null;
  /** Lists of patterns, each of which alone keeps it from changing a path. */
  rules?: readonly (readonly string[])[];
  /** The latest changes that a rule kept it from, oldest first. */
  refusals?: readonly Refusal[];
}

export interface Refusal {
  turn: number;
  action: 'create' | 'write' | 'remove' | 'move' | 'link' | 'change';
  path: ByteString;
}

/** `safety` checkpoints are those that epochfs takes so that a command destroys nothing. */
export type CheckpointKind = 'named' | 'automatic' | 'safety';

export interface Checkpoint {
  name: string;
  epoch: Epoch;
  branch: BranchId;
  /** Distinguishes this checkpoint's files in the control directory. */
  slot: number;
  kind: CheckpointKind;
  pinned: boolean;
  /** Milliseconds since 1970. */
  createdAt: number;
  session?: SessionNumber;
  /** The session's turn that it was taken in or at the edge of. */
  turn?: number;
  edge?: 'start' | 'end';
  /** Only a checkpoint with a handoff has this. It is null if no label was given. */
  label?: string | null;
  /** Set once it has been pushed or pulled. */
  shared?: Shared;
}

/** What a checkpoint is on remotes. */
export interface Shared {
  id: string;
  /** Where it was taken, if that was elsewhere. */
  machine?: string;
  /** The id of its tree there. A purge takes this away, since the two may then differ. */
  tree?: string;
  /** The patterns of the paths that were left out of that tree, one to a line. */
  excluded?: string;
  /** For one that was pulled: the ids of the checkpoints that had been merged into it. */
  merged?: string[];
  /** Lists of patterns, for the paths that another machine did not send, or that a prune took. */
  lacks?: string[][];
  /** The id of an ancestor that was deleted here and pulled again, and so is no longer above it. */
  follows?: string;
}

/** A whole chunk, and its place in a file. */
export type ChunkAt = readonly [offset: number, length: number, chunk: string];

export type Owner = readonly [uid: number, gid: number];

/** The first two are JSON text, so that the digest covers exactly what is stored. */
export interface StoredHandoff {
  observed: string;
  reported: string;
  contentDigest: string;
  digest: string;
  /** For one that was pulled, who owned the files when it was saved. */
  savedBy?: Owner;
}

export interface CheckpointDetails {
  /** The paths that a revert to it is limited to. */
  only?: ByteString[];
  message: string | null;
  /** JSON text. */
  metadata: string | null;
  handoff?: StoredHandoff;
}

/** What the caller decides about a checkpoint. The store gives it its epoch and its slot. */
export interface NewCheckpoint extends Omit<Checkpoint, 'epoch' | 'branch' | 'slot'>, CheckpointDetails {}

/** Records that a file of the plain directory, as last seen, has the content of one version of an inode. In a git index, the statuses may differ. */
export interface Mirror {
  ino: Ino;
  ctime: Time;
  hostCtime: Time;
  hostMtime: Time;
  hostSize: number;
}

const NONE: readonly never[] = [];

export function newInode(
  mode: number,
  uid: number,
  gid: number,
  time: Time,
  root: Page = { height: 0, rows: [] },
): InodeRecord {
  return {
    mode,
    uid,
    gid,
    rdev: 0,
    size: 0,
    allocated: 0,
    subdirectories: 0,
    generation: 0,
    atime: time,
    mtime: time,
    ctime: time,
    btime: time,
    links: NONE,
    xattrs: NONE,
    target: '',
    root,
  };
}

/** A spread would be slower, and would give the copy another shape, which slows all code that reads inodes. */
export function copyOfInode(from: Inode, root: Page): InodeRecord {
  const inode = newInode(from.mode, from.uid, from.gid, from.atime, root);
  inode.rdev = from.rdev;
  inode.size = from.size;
  inode.allocated = from.allocated;
  inode.subdirectories = from.subdirectories;
  inode.generation = from.generation;
  inode.mtime = from.mtime;
  inode.ctime = from.ctime;
  inode.btime = from.btime;
  inode.links = from.links;
  inode.xattrs = from.xattrs;
  inode.target = from.target;
  if (from.dropped) inode.dropped = true;
  return inode;
}

/** An inode with no name and no content, which is in no tree. */
export const blankInode: (...args: Parameters<typeof newInode>) => Inode = newInode;

export function typeOf(inode: { mode: number }): number {
  return inode.mode & constants.S_IFMT;
}

export function isDirectory(inode: { mode: number }): boolean {
  return typeOf(inode) === constants.S_IFDIR;
}

export function isFile(inode: { mode: number }): boolean {
  return typeOf(inode) === constants.S_IFREG;
}

export function isSymlink(inode: { mode: number }): boolean {
  return typeOf(inode) === constants.S_IFLNK;
}

export function sameTime(a: Time, b: Time): boolean {
  return a[0] === b[0] && a[1] === b[1];
}

export function xattrOf(inode: Inode, name: ByteString): Uint8Array | undefined {
  return inode.xattrs.find((xattr) => xattr[0] === name)?.[1];
}

/** The links in `links` that `others` lacks. */
export function linksMissingFrom(others: readonly Link[], links: readonly Link[]): Link[] {
  const present = new Set(others.map((link) => link.join('/')));
  return links.filter((link) => !present.has(link.join('/')));
}

export function hasLink(inode: Inode | undefined, [directory, name]: Link): boolean {
  return inode?.links.some((link) => link[0] === directory && link[1] === name) ?? false;
}

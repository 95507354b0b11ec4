/** The store's door. Nothing that it exports tells how a record, a key, a page or a file of the store is laid out. */
export type { Application } from './branches.js';
export type { Fingerprint } from './data/fingerprint.js';
export type { ChunkId, StoredChunk } from './data/pack.js';
export { NotFetched } from './errors.js';
export type { StoreEvent } from './events.js';
export type { CheckOptions } from './fsck/check.js';
export { repairStore } from './fsck/repair.js';
export { type Collected, QUIET_MS } from './gc/collector.js';
export type { Effort } from './gc/job.js';
export type { OldVersion } from './gc/old-versions.js';
export type { PurgeTargets } from './gc/purge-search.js';
export { type Displaced, Edit, type Touch } from './journal/edit.js';
export type { Purge } from './purge.js';
export type { Reader, Revision } from './reader.js';
export type { Relief } from './space.js';
export { Store } from './store.js';
export {
  type Attributes,
  blankInode,
  type Branch,
  type BranchId,
  type Checkpoint,
  type CheckpointKind,
  type ChunkAt,
  type Epoch,
  type Exclusion,
  type Fork,
  hasLink,
  type Ino,
  INO_LIMIT,
  type Inode,
  isDirectory,
  isFile,
  isSymlink,
  type Link,
  linksMissingFrom,
  MAIN,
  type Mirror,
  type Moment,
  type NewCheckpoint,
  NO_EPOCH,
  NO_INO,
  NO_SESSION,
  type Owner,
  type Refusal,
  ROOT,
  sameTime,
  type Session,
  type SessionNumber,
  SLOT_LIMIT,
  type StoredHandoff,
  successor,
  type TakenBack,
  type Time,
  typeOf,
  type Undone,
  UNKNOWN_SESSION,
  type Xattr,
  xattrOf,
} from './types.js';
export type { View } from './view.js';

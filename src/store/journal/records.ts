/** What the journal records. Applying the same records to the same index always gives the same tree. */
import { Decoder } from '@msgpack/msgpack';
import { crc32 } from '@node-rs/crc32';
import type { ByteString } from '../../system/bytes.js';
import type { Listing } from '../data/pack.js';
import type {
  Attributes,
  BranchId,
  Checkpoint,
  CheckpointDetails,
  ChunkAt,
  Epoch,
  Exclusion,
  Fork,
  ForkSetUp,
  Ino,
  Link,
  Mirror,
  Refusal,
  Session,
  SessionNumber,
  Shared,
  StoredHandoff,
  TakenBack,
  Time,
  Touching,
  Undone,
  Unmerged,
} from '../types.js';

/** The second field is always the inode that the mutation changes. `Edit` says what each kind does. */
export type Mutation =
  | readonly [
      'create',
      Ino,
      directory: Ino,
      name: ByteString,
      mode: number,
      uid: number,
      gid: number,
      rdev: number,
      target: ByteString,
    ]
  | readonly ['link', Ino, directory: Ino, name: ByteString]
  | readonly ['unlink', Ino, directory: Ino, name: ByteString]
  | readonly ['attributes', Ino, Attributes]
  | readonly ['xattr', Ino, name: ByteString, value: Uint8Array | null]
  /** The bytes are the record's payload, so a record has at most one of these. */
  | readonly ['write', Ino, offset: number, length: number, checksums: number[]]
  | readonly ['chunks', Ino, readonly ChunkAt[]]
  | readonly ['writer', Ino, SessionNumber]
  | readonly ['resize', Ino, size: number]
  | readonly ['punch', Ino, start: number, end: number]
  | readonly ['restore', Ino, from: Epoch, source: Ino]
  | readonly ['times', Ino, from: Epoch]
  | readonly ['fill', Ino, source: Ino]
  | readonly ['adopt', Ino, from: Epoch]
  | readonly ['release', Ino];

/** What makes the epoch that a record seals a checkpoint. */
export type Naming = readonly [Checkpoint, CheckpointDetails];

/** How a rollback or an application changes what can be redone. */
export interface RedoUpdate {
  /** Indexes into the branch's list. */
  redone: number[];
  undone: Undone[];
}

/** Chosen changes between two epochs, as mutations of the live tree. The names of its fields are stored. */
export interface AppliedChanges {
  session: SessionNumber;
  time: Time;
  steps: readonly Mutation[];
  travel: RedoUpdate;
  resumes?: TakenBack;
  madeFrom?: Epoch;
  isWork?: boolean;
  /** The fork that the changes come from, and the state that it was in. */
  merged?: { branch: BranchId; epoch: Epoch; kept?: Unmerged };
}

/** What brings the paths that have no history along, into the state that a rollback or a fork starts from. */
export type Carried = readonly [Time, readonly Mutation[]];

/** Names to take out of every epoch, sealed or not. */
export interface Removal {
  /** The entries of directories that stay. */
  entries: (readonly [Ino, Link])[];
  /** Directories that go, with all their entries. */
  directories: Ino[];
  /** Everything else that one of those entries names. It goes wherever it has no other name. */
  files: Ino[];
}

export type JournalRecord =
  | readonly ['edit', BranchId, SessionNumber, request: number, Time, mutations: readonly Mutation[]]
  /** Seals the open epoch, names it if it is to be a checkpoint, and opens its child. */
  | readonly ['seal', BranchId, child: Epoch, Naming | null, isBoundary?: true]
  /** Seals the open epoch likewise, and opens a child of the target. */
  | readonly [
      'rollback',
      BranchId,
      child: Epoch,
      Naming | null,
      target: Epoch,
      Touching,
      RedoUpdate,
      (Carried | null)?,
    ]
  /** Seals the open epoch likewise, makes the changes in `child`, and opens `child + 1` below that. */
  | readonly ['apply', BranchId, child: Epoch, Naming | null, AppliedChanges]
  /** Opens a new branch at `head`, with `head + 1` as its limbo. */
  | readonly ['fork', BranchId, head: Epoch, Fork, (Carried | null)?]
  | readonly ['set-up', BranchId, ForkSetUp]
  | readonly ['close', BranchId, Naming | null, renames: (readonly [checkpoint: Epoch, name: string])[]]
  /** Seals the open epoch as a moment, and opens its child. */
  | readonly ['moment', BranchId, child: Epoch, time: number, skew: number]
  | readonly ['partial-moments', readonly Epoch[]]
  | readonly ['delete-moments', readonly Epoch[]]
  /** Makes a sealed epoch a checkpoint, in place of any that it was. */
  | readonly ['name', Naming]
  /** Makes a sealed epoch that is on no branch. With `NO_EPOCH` as its parent, it starts as an empty directory. */
  | readonly ['graft', parent: Epoch, child: Epoch, Time, readonly Mutation[]]
  /** Adds to a graft, and so to all epochs below it. None of those may have changed an inode that it changes. */
  | readonly ['extend', Epoch, Time, readonly Mutation[]]
  /** A pack with chunks that were absent. */
  | readonly ['fetched', name: string, readonly Listing[]]
  | readonly ['shared', checkpoint: Epoch, Shared]
  | readonly ['exclusions', readonly Exclusion[]]
  | readonly ['session', Session]
  /** With no session, there is one list, which is the workspace's. */
  | readonly ['rules', SessionNumber, lists: readonly (readonly string[])[]]
  | readonly ['refusal', SessionNumber, Refusal]
  | readonly ['purge', Removal]
  | readonly ['mirrors', changes: readonly (readonly [id: string, Mirror | null])[]]
  /** The kernel's caches no longer hold the state before the rollback. */
  | readonly ['settled', BranchId]
  /** A new kernel connection: nothing is open or cached, and request ids start again. */
  | readonly ['connect', BranchId, limbo: Epoch]
  | readonly ['delete', checkpoints: readonly Epoch[]]
  | readonly ['handoff', checkpoint: Epoch, label: string | null, StoredHandoff]
  | readonly ['pin', checkpoint: Epoch, pinned: boolean];

export type RecordOf<Kind> = Extract<JournalRecord, readonly [Kind, ...unknown[]]>;

/**
 * A payload is checked in pieces of this size, so that a small read need not read a large write.
 * On those the library's CRC-32 is three times as fast as Node's, which wins on short records.
 */
export const PIECE_BYTES = 64 << 10;

const decoder = new Decoder();

/** Undefined if the bytes are not a record, whatever their checksum says. */
export function decodeRecord(body: Uint8Array): JournalRecord | undefined {
  try {
    // Binary fields are views of what is decoded, and must not keep a whole segment in memory.
    const record = decoder.decode(new Uint8Array(body)) as JournalRecord;
    const usable = (mutation: Mutation): boolean => mutation[0] !== 'write' || Array.isArray(mutation[4]);
    return record[0] !== 'edit' || record[5].every(usable) ? record : undefined;
  } catch {
    return undefined;
  }
}

export function writeMutation(ino: Ino, offset: number, data: Buffer): Mutation {
  return ['write', ino, offset, data.length, checksumsOf(data)];
}

function checksumsOf(payload: Buffer): number[] {
  if (payload.length <= PIECE_BYTES) return [crc32(payload)];
  const checksums: number[] = [];
  for (let at = 0; at < payload.length; at += PIECE_BYTES)
    checksums.push(crc32(payload.subarray(at, at + PIECE_BYTES)));
  return checksums;
}

export function payloadMatches(record: JournalRecord, payload: Buffer, length: number): boolean {
  const write = record[0] === 'edit' ? record[5].find((mutation) => mutation[0] === 'write') : undefined;
  if (!write) return length === 0;
  return payload.length === length && checksumsOf(payload).every((checksum, i) => checksum === write[4][i]);
}

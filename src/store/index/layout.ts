/** Every key and value of the index. docs/store-format.md mirrors this file. */
import { hex } from '../encoding.js';
import {
  type Boundary,
  type BranchId,
  type BranchRecord,
  type Checkpoint,
  type CheckpointDetails,
  type Epoch,
  type Ino,
  type InodeRecord,
  type Mirror,
  type Moment,
  newInode,
  NO_EPOCH,
  type Page,
  type PageId,
  type Row,
  type Session,
  type SessionNumber,
  type TakenBack,
  type Time,
} from '../types.js';
import type { Layout } from './table.js';

/** The epochs that hold a version of one inode or page, ascending. */
export interface History {
  recent: Epoch[];
  /** Whether earlier ones are in a record of their own, which a read of the present never needs. */
  spilled: boolean;
  /** Not stored: the version that was last asked for, and its key. Building and hashing one costs more than the look-up. */
  lastEpoch: Epoch;
  lastKey: string;
}

export function newHistory(recent: Epoch[], spilled: boolean): History {
  return { recent, spilled, lastEpoch: NO_EPOCH, lastKey: '' };
}

/** What one epoch did to an inode or page. A null value is a removal. */
export interface Version<T> {
  value: T | null;
  writers: SessionNumber[];
}

/** Says where the bytes ever written to one inode are now. */
export interface Stream {
  length: number;
  /** The last journal segment that is recorded as holding some of them. */
  segment: number;
  /** Whether it may have chunks, which unlike journal pieces must be swept when they die. */
  packed: boolean;
  root: Page;
}

export interface Chunk {
  pack: number;
  offset: number;
  stored: number;
  length: number;
  codec: number;
  checksum: number;
  uses: number;
}

/** The stored bytes of all its chunks, and of those in use. */
export interface Pack {
  /** Its file's. A pack of format 1 is named by its number. */
  name?: string;
  held: number;
  used: number;
}

export interface EpochRecord {
  parent: Epoch;
  changed: boolean;
  resumes?: TakenBack;
  boundary?: Boundary;
  /** For an application: the state that its files came from, which may have gone since. */
  madeFrom?: Epoch;
  /** The file data that its tree holds, without holes. */
  bytes: number;
  /** Whether what only this epoch saw has been collected, now that nothing keeps it. */
  swept?: boolean;
}

export interface Counters {
  /** The index reflects every journal record before this position. */
  position: number;
  nextIno: Ino;
  nextPage: PageId;
  nextEpoch: Epoch;
  nextSlot: number;
  nextBranch: BranchId;
  nextPack: number;
  /** Packed data: as streams use it, with each chunk counted once, and as it is stored. */
  referencedBytes: number;
  uniqueBytes: number;
  storedBytes: number;
  /** The chunks that are still on a remote, each counted once. The two before it leave them out. */
  absentBytes?: number;
  /** Set once any version's bytes have been dropped. */
  hasDropped?: true;
}

/** A part of the journal that recovery could not apply. */
export interface Loss {
  /** The inode that the record changed, or `NO_INO` if that is unknown. */
  ino: Ino;
  epoch: Epoch;
  reason: string;
}

const MB = 1 << 20;

/** The keys from here on are about the index itself, and are in no manifest. */
export const OWN_KEYS = 'y';
/** While the index is closed, the keys that have changed since the latest manifest. */
export const CHANGED_KEY = 'y';
/** With 0 it marks the first batch. Each batch adds its own number and removes the one before, so a gap leaves two. */
export const BATCH_PREFIX = 'z';

export function pairKey(first: number, second: number): string {
  return hex(first) + hex(second);
}

export function firstOf<Id extends number>(key: string): Id {
  return parseInt(key.slice(0, 10), 16) as Id;
}

export function secondOf<Id extends number>(key: string): Id {
  return parseInt(key.slice(10), 16) as Id;
}

function byNumber<Id extends number, V>(prefix: string, cacheBytes: number): Layout<Id, V> {
  return { prefix, cacheBytes, format: hex, parse: firstOf };
}

function byText<V>(prefix: string, cacheBytes: number): Layout<string, V> {
  return { prefix, cacheBytes, format: (key) => key, parse: (text) => text };
}

function held<K, V>(layout: Layout<K, V>): Layout<K, V> {
  return { ...layout, isHeld: true };
}

function numerous<K, V>(layout: Layout<K, V>): Layout<K, V> {
  return { ...layout, isNumerous: true };
}

type StoredChunk = [number, number, number, number, number, number, number];
type StoredPage = [height: number, rows: Row[]];
const packPage = (page: Page): StoredPage => [page.height, page.rows];
const unpackPage = ([height, rows]: StoredPage): Page => ({ height, rows });
const weighPage = (page: Page): number => 200 + page.rows.length * 120;

function packInode(inode: InodeRecord): StoredInode {
  const { mode, uid, gid, rdev, size, allocated, subdirectories, generation } = inode;
  const { atime, mtime, ctime, btime, links, xattrs, target, root } = inode;
  const stored: StoredInode = [
    mode,
    uid,
    gid,
    rdev,
    size,
    allocated,
    subdirectories,
    generation,
    atime,
    mtime,
    ctime,
    links,
    xattrs,
    target,
    packPage(root),
    btime,
  ];
  if (inode.dropped) stored.push(true);
  return stored;
}

type StoredInode = [
  ...numbers: [number, number, number, number, number, number, number, number],
  ...rest: [Time, Time, Time, InodeRecord['links'], InodeRecord['xattrs'], string, StoredPage, Time?, true?],
];

function earliest(...times: Time[]): Time {
  return times.sort((a, b) => a[0] - b[0] || a[1] - b[1])[0]!;
}

function unpackInode(stored: StoredInode): InodeRecord {
  const [
    mode,
    uid,
    gid,
    rdev,
    size,
    allocated,
    subdirectories,
    generation,
    atime,
    mtime,
    ctime,
    links,
    xattrs,
    target,
    root,
    // Format 1 has none. Reads leave the atime alone, so it mostly still says when the inode was made.
    btime = earliest(atime, mtime, ctime),
    dropped,
  ] = stored;
  const inode = newInode(mode, uid, gid, atime, unpackPage(root));
  inode.rdev = rdev;
  inode.size = size;
  inode.allocated = allocated;
  inode.subdirectories = subdirectories;
  inode.generation = generation;
  inode.mtime = mtime;
  inode.ctime = ctime;
  inode.btime = btime;
  inode.links = links;
  if (xattrs.length > 0) inode.xattrs = xattrs.map(([name, value]) => [name, new Uint8Array(value)]);
  inode.target = target;
  if (dropped) inode.dropped = true;
  return inode;
}

function weighInode(inode: InodeRecord): number {
  const xattrs = inode.xattrs.reduce((sum, [, value]) => sum + 200 + value.length, 0);
  return 500 + inode.links.length * 100 + inode.target.length + xattrs + weighPage(inode.root);
}

export interface VersionedLayout<Id, T> {
  histories: Layout<Id, History>;
  spills: Layout<Id, Epoch[]>;
  /** Keyed by epoch first, so this is also each epoch's change index. */
  versions: Layout<string, Version<T>>;
}

function versioned<Id extends number, T, S>(
  prefixes: string,
  pack: (value: T) => S,
  unpack: (stored: S) => T,
  weigh: (value: T) => number,
  cacheBytes: number,
): VersionedLayout<Id, T> {
  return {
    histories: {
      ...byNumber(prefixes[0]!, cacheBytes / 4),
      pack: ({ recent, spilled }) => [recent, spilled],
      unpack: ([recent, spilled]: [Epoch[], boolean]) => newHistory(recent, spilled),
    },
    spills: { ...byNumber(prefixes[1]!, 2 * MB), weigh: (epochs) => 200 + epochs.length * 8 },
    versions: {
      ...byText(prefixes[2]!, cacheBytes),
      pack: ({ value, writers }) => [writers, value && pack(value)],
      unpack: ([writers, stored]: [SessionNumber[], S | null]) => ({
        value: stored && unpack(stored),
        writers,
      }),
      weigh: ({ value }) => (value ? weigh(value) : 200),
    },
  };
}

const inodes = versioned<Ino, InodeRecord, StoredInode>('ijI', packInode, unpackInode, weighInode, 32 * MB);

export const layouts = {
  inodes: { ...inodes, histories: numerous(inodes.histories), versions: numerous(inodes.versions) },
  pages: versioned<PageId, Page, StoredPage>('pqP', packPage, unpackPage, weighPage, 40 * MB),
  streams: {
    ...numerous(byNumber<Ino, Stream>('s', 8 * MB)),
    pack: ({ length, segment, packed, root }) => [length, segment, packed, packPage(root)],
    unpack: ([length, segment, packed, root]: [number, number, boolean, StoredPage]) => ({
      length,
      segment,
      packed,
      root: unpackPage(root),
    }),
    weigh: ({ root }) => 100 + weighPage(root),
  } satisfies Layout<Ino, Stream>,
  streamPages: {
    ...byNumber('t', 8 * MB),
    pack: packPage,
    unpack: unpackPage,
    weigh: weighPage,
  } satisfies Layout<PageId, Page>,
  /** Keyed by segment and inode: that inode's stream has bytes in that journal segment, from this address on. */
  segmentFiles: byText<number>('u', 0),
  chunks: {
    ...byText('h', 8 * MB),
    pack: ({ pack, offset, stored, length, codec, checksum, uses }) => [
      pack,
      offset,
      stored,
      length,
      codec,
      checksum,
      uses,
    ],
    unpack: ([pack, offset, stored, length, codec, checksum, uses]: StoredChunk) => ({
      pack,
      offset,
      stored,
      length,
      codec,
      checksum,
      uses,
    }),
  } satisfies Layout<string, Chunk>,
  packs: byNumber<number, Pack>('k', MB),
  /** Keyed by the first letter of the candidate's kind, and an id. */
  candidates: byText<true>('g', 0),
  epochs: held(byNumber<Epoch, EpochRecord>('e', 0)),
  sessions: held(byNumber<SessionNumber, Session>('a', 0)),
  branches: held(byNumber<BranchId, BranchRecord>('b', 0)),
  checkpoints: held(byNumber<Epoch, Checkpoint>('c', 0)),
  moments: held(byNumber<Epoch, Moment>('o', 0)),
  details: {
    ...byNumber<Epoch, CheckpointDetails>('d', 2 * MB),
    weigh: (d) =>
      [d.message, d.metadata, d.handoff?.observed, d.handoff?.reported].reduce(
        (sum, text) => sum + (text?.length ?? 0),
        200,
      ),
  } satisfies Layout<Epoch, CheckpointDetails>,
  /** Keyed by the host's inode number. */
  mirrors: {
    ...byText('m', 0),
    pack: ({ ino, ctime, hostCtime, hostMtime, hostSize }) => [ino, ctime, hostCtime, hostMtime, hostSize],
    unpack: ([ino, ctime, hostCtime, hostMtime, hostSize]: [Ino, Time, Time, Time, number]) => ({
      ino,
      ctime,
      hostCtime,
      hostMtime,
      hostSize,
    }),
  } satisfies Layout<string, Mirror>,
  /** Keyed by journal position. */
  losses: held(byText<Loss>('l', 0)),
  counters: held(byText<Counters>('n', 0)),
};

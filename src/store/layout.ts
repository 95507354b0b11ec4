/** Every key and value of the index. docs/store-format.md mirrors this file. */
import type { Page, PageId, Row } from './btree.js';
import type { Layout } from './table.js';
import type {
  Branch,
  BranchId,
  Resumption,
  Session,
  Checkpoint,
  CheckpointDetails,
  Epoch,
  Ino,
  Inode,
  SessionNumber,
  Time,
} from './types.js';

/** The epochs that hold a version of one inode or page, ascending. */
export interface History {
  recent: Epoch[];
  /** Whether earlier ones are in a record of their own, which a read of the present never needs. */
  spilled: boolean;
  /** Not stored: the key of the version that was last asked for. Building and hashing one costs more than the look-up. */
  last?: readonly [Epoch, string];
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
  held: number;
  used: number;
}

export interface EpochRecord {
  parent: Epoch;
  changed: boolean;
  resumes?: Resumption;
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
}

/** Records that a file of the plain directory, as last seen, has the content of a store inode. */
export type Mirror = readonly [ino: Ino, ctime: Time, hostCtime: Time, hostMtime: Time, hostSize: number];

/** A part of the journal that recovery could not apply. */
export interface Loss {
  /** The inode that the record changed, or 0 if that is unknown. */
  ino: Ino;
  epoch: Epoch;
  reason: string;
}

const MB = 1 << 20;

const BYTES = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** Fixed width, so that keys sort by number. */
export function hex(value: number): string {
  const [high, low] = [Math.floor(value / 2 ** 32), value >>> 0];
  return (
    BYTES[high]! +
    BYTES[low >>> 24]! +
    BYTES[(low >>> 16) & 255]! +
    BYTES[(low >>> 8) & 255]! +
    BYTES[low & 255]!
  );
}

export function pairKey(first: number, second: number): string {
  return hex(first) + hex(second);
}

export function secondOf(key: string): number {
  return parseInt(key.slice(10), 16);
}

function byNumber<V>(prefix: string, cacheBytes: number): Layout<number, V> {
  return { prefix, cacheBytes, format: hex, parse: (text) => parseInt(text, 16) };
}

function byText<V>(prefix: string, cacheBytes: number): Layout<string, V> {
  return { prefix, cacheBytes, format: (key) => key, parse: (text) => text };
}

type StoredChunk = [number, number, number, number, number, number, number];
type StoredPage = [height: number, rows: Row[]];
const packPage = (page: Page): StoredPage => [page.height, page.rows];
const unpackPage = ([height, rows]: StoredPage): Page => ({ height, rows });
const weighPage = (page: Page): number => 200 + page.rows.length * 120;

function packInode(inode: Inode): StoredInode {
  const { mode, uid, gid, rdev, size, allocated, subdirectories, generation } = inode;
  const { atime, mtime, ctime, links, xattrs, target, root } = inode;
  return [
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
  ];
}

type StoredInode = [
  ...numbers: [number, number, number, number, number, number, number, number],
  ...rest: [Time, Time, Time, Inode['links'], Inode['xattrs'], string, StoredPage],
];

function unpackInode(stored: StoredInode): Inode {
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
  ] = stored;
  return {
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
    root: unpackPage(root),
  };
}

function weighInode(inode: Inode): number {
  const xattrs = inode.xattrs.reduce((sum, [, value]) => sum + 200 + value.length, 0);
  return 500 + inode.links.length * 100 + inode.target.length + xattrs + weighPage(inode.root);
}

export interface VersionedLayout<T> {
  histories: Layout<number, History>;
  spills: Layout<number, Epoch[]>;
  /** Keyed by epoch first, so this is also each epoch's change index. */
  versions: Layout<string, Version<T>>;
}

function versioned<T, S>(
  prefixes: string,
  pack: (value: T) => S,
  unpack: (stored: S) => T,
  weigh: (value: T) => number,
  cacheBytes: number,
): VersionedLayout<T> {
  return {
    histories: {
      ...byNumber(prefixes[0]!, cacheBytes / 4),
      pack: ({ recent, spilled }) => [recent, spilled],
      unpack: ([recent, spilled]: [Epoch[], boolean]) => ({ recent, spilled }),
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

export const layouts = {
  inodes: versioned('ijI', packInode, unpackInode, weighInode, 32 * MB),
  pages: versioned('pqP', packPage, unpackPage, weighPage, 16 * MB),
  streams: {
    ...byNumber('s', 8 * MB),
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
  tenants: byText<number>('u', 0),
  chunks: {
    ...byText('h', 4 * MB),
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
  packs: byNumber<Pack>('k', MB),
  /** Keyed by the first letter of the chore's kind, and an id. */
  chores: byText<true>('g', 0),
  epochs: byNumber<EpochRecord>('e', 0),
  sessions: byNumber<Session>('a', 0),
  branches: byNumber<Branch>('b', 0),
  checkpoints: byNumber<Checkpoint>('c', 0),
  details: {
    ...byNumber('d', 2 * MB),
    weigh: (d) =>
      [d.message, d.metadata, d.handoff?.observed, d.handoff?.reported].reduce(
        (sum, text) => sum + (text?.length ?? 0),
        200,
      ),
  } satisfies Layout<Epoch, CheckpointDetails>,
  /** Keyed by the host's inode number. */
  mirrors: byText<Mirror>('m', 0),
  /** Keyed by journal position. */
  losses: byText<Loss>('l', 0),
  counters: byText<Counters>('n', 0),
};

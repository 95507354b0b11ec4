import type { Edit, Ino, Inode, Link } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { FsError } from '../system/errors.js';
import type { Tag } from '../system/tags.js';

/** An inode number for the live tree; above `INO_LIMIT`, something in the control directory. */
export type NodeId = number;

export const NO_PROCESS = 0;

export interface Caller {
  uid: number;
  gid: number;
  /** A thread id, or `NO_PROCESS` if the kernel acts on its own. */
  pid: number;
  /** The kernel's id for the request, or 0 if it will never be sent again. */
  request: number;
  /** Set if the driver calls the store's `catchUp` after its reply, so that the change need only be journalled by then. */
  repliesFirst?: boolean;
}

/** What keeps sessions from changing protected paths. */
export interface Guard {
  /** Throws EACCES unless a process with this tag may make the edit. */
  check(edit: Edit, tag: Tag): void;
  /** For pages of a shared mapping. It returns nothing if anyone may change the file, and otherwise may reject. */
  checkMapped(ino: Ino): Promise<void> | undefined;
}

/** The names of a new clone, which come in after it is mounted. Each of these returns a promise if the caller must wait. */
export interface Arrivals {
  /** For a directory's entries. */
  directory(ino: Ino): Promise<void> | undefined;
  /** For all names, without which nothing may change. */
  all(): Promise<void> | undefined;
}

/** Nothing has been done. The request is to be made again once `ready` has resolved. */
export class NotYet extends FsError {
  constructor(readonly ready: Promise<void>) {
    super('EAGAIN');
    ready.catch(() => {});
  }
}

export function unlessWaiting(wait: Promise<void> | undefined): void {
  if (wait) throw new NotYet(wait);
}

export interface Stat {
  node: NodeId;
  inode: Inode;
  nlink: number;
  generation: number;
  /** False where a change would not be followed by an invalidation. */
  cacheable: boolean;
}

export interface NewNode {
  /** Type and permissions, before the umask. */
  mode: number;
  umask: number;
  rdev?: number;
  target?: ByteString;
}

/** Returns false when it has no room for this entry. `next` is the offset that resumes after it. */
export type Lister = (name: ByteString, node: NodeId, type: number, next: number) => boolean;

/** A name in a directory, which may be one of the control directory's. */
export type NodeLink = readonly [directory: NodeId, name: ByteString];

export interface StaleEntry {
  link: NodeLink;
  /** A directory that has only moved. Its cached subtree, and whoever stands in it, can stay. */
  moved: boolean;
}

/** A regular file of the live tree, and a path that leads to it. */
export interface NamedFile {
  ino: Ino;
  path: ByteString;
}

/** A change that file watchers should hear of. */
export interface Echo {
  /** `moved` is the new name of a file, and `vanished` an inode that has left the tree, under its spare name. */
  kind: 'added' | 'moved' | 'removed' | 'changed' | 'vanished';
  ino: Ino;
  /** The mode's type bits. */
  type: number;
  link: Link;
  path: ByteString;
}

/** What a driver knows of the kernel's caches. No method may block the thread that serves requests. */
export interface Caches {
  /** Resolves when what was stored to shared mappings has been written to us. */
  flushMappedPages(): Promise<void>;
  /**
   * Drops the entries, waits for look-ups under way in `directories`, then drops the attributes and data
   * of `nodes`. Resolves to those of `nodes` that the kernel still holds.
   */
  invalidate<Node extends NodeId>(
    entries: StaleEntry[],
    directories: NodeId[],
    nodes: Node[],
  ): Promise<Set<Node>>;
  /** From Linux 6.16 on, this expires every name, even one that the store does not have. */
  expireAllNames?(): Promise<void>;
  /** Those of `inos` that the kernel still holds, and so may yet read or write. */
  held(inos: Ino[]): Promise<Set<Ino>>;
  /** Those of `files` on which a POSIX lock is held through this mount, each with a holder's pid or `NO_PROCESS`. */
  lockHolders(files: NamedFile[]): Promise<Map<Ino, number>>;
  /** Every file that has such a lock, or undefined if a complete list cannot be had. It takes 10 to 20 ms. */
  listLocked(): Promise<Ino[] | undefined>;
  /** Those of `inos` that some process may have mapped shared. */
  mappedAmong?(inos: Ino[]): Promise<Ino[]>;
  /** Makes the kernel look these paths up, which is how it learns a directory's place or a file's size. */
  lookUp?(paths: ByteString[]): Promise<void>;
  /**
   * Raises inotify events, and changes nothing, but the kernel learns the size of a `changed` file. It resolves when
   * watchers can read them, and never rejects.
   */
  echo?(echoes: Echo[]): Promise<void>;
  /** Resolves when the calls that `echo` is making just now have returned. */
  awaitEchoes?(): Promise<void>;
}

/** For a branch that is not mounted. */
export const NO_CACHES: Caches = {
  flushMappedPages: () => Promise.resolve(),
  invalidate: () => Promise.resolve(new Set()),
  held: () => Promise.resolve(new Set()),
  lockHolders: () => Promise.resolve(new Map()),
  listLocked: () => Promise.resolve([]),
};

export const MAX_FILE_BYTES = 2 ** 50;

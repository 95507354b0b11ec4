/**
 * A program that holds a POSIX lock on a file trusts that nobody changes it. SQLite, for one, would write
 * its cached pages over the restored ones, and so bring back what was taken away, or damage the database.
 */
import type { LockedFile } from '../api/results/index.js';
import { type Ino, isFile, type View } from '../store/index.js';
import { type ByteString, compareBytes, directoryOf, toText } from '../system/bytes.js';
import { EpochfsError } from '../system/errors.js';
import { describeHolder, processInfo } from '../system/processes.js';
import { breathe } from '../system/tasks.js';
import type { Live } from '../vfs/live.js';
import { type NamedFile, NO_PROCESS } from '../vfs/types.js';

const SUFFIXES = ['-wal', '-shm', '-journal'];
const NAMED = 10;
/** For more databases than this, it is quicker to start from a list of all locks. */
const FEW = 1000;

/** Both are null for a process that the server cannot see. */
export type LockHolder = Omit<LockedFile, 'path'>;

/** The database that a file belongs to. Any other file is its own. */
export function databaseOf(path: ByteString): ByteString {
  const suffix = SUFFIXES.find((suffix) => path.endsWith(suffix) && !`/${path}`.endsWith(`/${suffix}`));
  return suffix ? path.slice(0, -suffix.length) : path;
}

/** The four names of the database that `path` belongs to, whether or not they exist. */
export function databaseFiles(path: ByteString): ByteString[] {
  const database = databaseOf(path);
  return [database, ...SUFFIXES.map((suffix) => database + suffix)];
}

/** The regular files that exist of these databases. */
async function filesOf(view: View, databases: Set<ByteString>): Promise<NamedFile[]> {
  const directories = new Map<ByteString, Ino | undefined>();
  const files: NamedFile[] = [];
  for (const database of databases) {
    const above = directoryOf(database);
    if (!directories.has(above)) directories.set(above, view.resolve(above));
    const directory = directories.get(above) && view.find(directories.get(above)!);
    for (const path of directory ? databaseFiles(database) : []) {
      const ino = directory && view.child(directory, path.slice(path.lastIndexOf('/') + 1));
      if (ino && isFile(view.inode(ino))) files.push({ ino, path });
    }
    await breathe();
  }
  return files;
}

/** A cheap way out for a caller who has yet to find the paths of `count` files. False only if nothing is locked. */
export async function mayBeLocked(live: Live, count: number): Promise<boolean> {
  return count <= FEW || (await live.caches.listLocked())?.length !== 0;
}

/** The files of these databases that may be locked. */
async function candidatesAmong(live: Live, databases: Set<ByteString>): Promise<NamedFile[]> {
  const listed = databases.size > FEW ? await live.caches.listLocked() : undefined;
  if (!listed) return filesOf(live.head, databases);
  const { head } = live;
  return listed
    .flatMap((ino) => (head.find(ino)?.links ?? []).map((link) => ({ ino, path: head.pathOfLink(link) })))
    .filter(({ path }) => databases.has(databaseOf(path)));
}

function holderWith(pid: number): LockHolder {
  return pid === NO_PROCESS
    ? { pid: null, command: null }
    : { pid, command: processInfo(pid)?.command ?? null };
}

/**
 * Those of these live paths on which, or on any file of whose database, a process holds an fcntl or OFD
 * lock through this mount. A path need not exist: a journal that would come back counts too.
 */
export async function lockedAmong(live: Live, paths: ByteString[]): Promise<Map<ByteString, LockHolder>> {
  const files = await candidatesAmong(live, new Set(paths.map(databaseOf)));
  const pids = await live.caches.lockHolders(files);
  const holders = new Map<ByteString, LockHolder>();
  for (const { ino, path } of files) {
    if (pids.has(ino) && !holders.get(databaseOf(path))?.pid)
      holders.set(databaseOf(path), holderWith(pids.get(ino)!));
  }
  const locked = paths.filter((path) => holders.has(databaseOf(path)));
  return new Map(locked.map((path) => [path, holders.get(databaseOf(path))!]));
}

/** As a result shows them, sorted by path. */
export function lockedFiles(locked: Map<ByteString, LockHolder>): LockedFile[] {
  return [...locked.keys()].sort(compareBytes).map((path) => ({ path: toText(path), ...locked.get(path)! }));
}

export function lockedError(locked: Map<ByteString, LockHolder>): EpochfsError {
  const byHolder = new Map<string, string[]>();
  for (const file of lockedFiles(locked).slice(0, NAMED)) {
    const holder = describeHolder(file);
    byHolder.set(holder, [...(byHolder.get(holder) ?? []), file.path]);
  }
  const named = [...byHolder].map(([holder, paths]) => `${holder} has locked ${paths.join(', ')}`);
  const more = locked.size > NAMED ? `; ${locked.size - NAMED} more files are locked` : '';
  return new EpochfsError(
    'BUSY',
    `files are in use, so nothing was changed: ${named.join('; ')}${more}`,
    'stop that program first; --force changes the files under it, which can damage a database',
  );
}

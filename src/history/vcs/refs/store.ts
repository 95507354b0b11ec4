/** What git's two ways of storing refs have in common. */
import type { ByteString } from '../../../system/bytes.js';

export interface Ref {
  /** An object's id, or `ref: ` and the name of another ref. */
  value: ByteString;
  /** For an annotated tag, the object that it leads to, where the store knows that. */
  peeled?: string;
}

/** One line of a reflog. */
export interface LogEntry {
  from: string;
  to: string;
  name: ByteString;
  email: ByteString;
  seconds: number;
  /** As git writes it: -130 is an hour and a half west of UTC. */
  zone: number;
  message: ByteString;
}

export interface RefUpdate {
  name: ByteString;
  /** Null deletes the ref and its log. Undefined leaves it as it is. */
  ref: Ref | null | undefined;
  /** What takes the place of the log's present entries. */
  log?: LogEntry[];
  /** What is added after those. */
  logged: LogEntry[];
}

/** A file to write. Null removes it, or a directory with all that is in it. */
export interface Write {
  path: ByteString;
  data: Buffer | null;
  /** With the file's type. Without it, the file gets the permissions of its directory. */
  mode?: number;
}

/** The refs of one git directory. Paths start there. */
export interface RefStore {
  get(name: ByteString): Ref | undefined;
  /** Oldest first. Undefined if the ref has no log. */
  log(name: ByteString): LogEntry[] | undefined;
  names(): ByteString[];
  /** At least the refs that differ from those of an earlier state, and the stash if its log does. */
  namesSince(earlier: RefStore): ByteString[];
  /** The files that a change of this ref may have been made in, or have left a trace in. */
  filesOf(name: ByteString): ByteString[];
  /** The locks that git would take to change it. */
  locksOf(name: ByteString): ByteString[];
  writesFor(updates: RefUpdate[]): Write[];
}

export const STASH = 'refs/stash';

/** The refs outside `refs/`. FETCH_HEAD and MERGE_HEAD are plain files, however refs are stored. */
export const ROOT_REF =
  /^(?:(?!FETCH_|MERGE_HEAD)(?:[A-Z_-]+_)?HEAD|AUTO_MERGE|MERGE_AUTOSTASH|BISECT_EXPECTED_REV|NOTES_MERGE_(?:PARTIAL|REF))$/;

/** Refs that only repeat what a remote has. */
export const REMOTE_REF = /^refs\/(?:remotes|prefetch)\//;

/** Whether git takes this as the name of a ref. No other may become a path. */
export function isRefName(name: ByteString): boolean {
  if (!name.startsWith('refs/')) return ROOT_REF.test(name);
  return !/[^!-~\x80-\xff]|[~^:?*[\\]|\.\.|@\{|\/[./]|\.lock(?:\/|$)|[./]$/.test(name);
}

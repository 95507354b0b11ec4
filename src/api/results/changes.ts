export type FileType = 'file' | 'directory' | 'symlink' | 'fifo' | 'socket' | 'device';

/**
 * One path that differs. Content, type, mode, owner and xattrs count, but times alone do not. A directory that
 * moved is one rename.
 */
export interface Change {
  kind: 'added' | 'removed' | 'modified' | 'renamed';
  /** The path, relative to the workspace. In a name that is not UTF-8, each byte above 127 appears as `\xNN`. */
  path: string;
  /** The exact bytes in base64, if they are not UTF-8. */
  pathBytes?: string;
  type: FileType;
  /** For a rename, the earlier path. */
  from?: string;
  /** The exact bytes of `from` in base64, if they are not UTF-8. */
  fromBytes?: string;
  /** For a file that has changed inside a directory that has moved, the earlier path. */
  formerPath?: string;
  /** The mode before, in octal with the type. It is given only if the mode changed. */
  oldMode?: string;
  /** The mode afterwards, in the same way. */
  newMode?: string;
  /** The owner before, as `UID:GID`. It is given only if that changed. */
  oldOwner?: string;
  /** The owner afterwards, in the same way. */
  newOwner?: string;
  /** The names of the xattrs that were set, changed or removed, if there are any. */
  xattrs?: string[];
  /** Who made the change, where null is no session. It is left out while the workspace has no sessions. */
  sessions?: (string | null)[];
}

/** What a change's content is, and so whether it has lines. */
export type ContentKind =
  /** The file is UTF-8. Its lines are counted, and a patch has hunks. */
  | 'text'
  /** It has another encoding. Its lines are counted, and a patch has hunks, byte for byte. */
  | 'non-utf8'
  /** It holds a zero byte, as UTF-16 does, and gets a binary patch. */
  | 'binary'
  /** Only its name or attributes changed. A patch has the rename or the executable bit. */
  | 'none'
  /** Its target counts as one line. */
  | 'symlink'
  /** A patch has its files, or a note if it is empty. */
  | 'directory'
  /** It is a FIFO, socket or device. A patch has only a note. */
  | 'special'
  /** It is over 10 MiB. A patch has only a note, and the command warns. */
  | 'oversized'
  /** The store cannot read it. A patch has only a note, and the command warns. */
  | 'damaged';

export interface FileStat extends Change {
  content: ContentKind;
  /** How many lines were added. */
  added: number;
  /** How many lines were removed. */
  removed: number;
  /**
   * True if the comparison took over a second, so that the file counts as replaced whole. Its patch is still
   * right.
   */
  timedOut: boolean;
  /** Its mtime on the later side. Null if it was removed. */
  modifiedAt: string | null;
  /** Whether git ignores it, on either side. A patch then only names it. */
  ignored: boolean;
}

export interface DiffStat {
  files: FileStat[];
  /** Each directory of version control and each git-ignored directory that has changes, with their number and writers. */
  folded: { path: string; changes: number; sessions?: (string | null)[] }[];
  /** How many lines were added in all of `files`. */
  added: number;
  /** How many were removed. */
  removed: number;
}

export interface GitHead {
  /** Null when HEAD is detached. */
  branch: string | null;
  /** Null before the first commit. */
  commit: string | null;
}

export interface HeadMove {
  /** Null where there is no repository. */
  from: GitHead | null;
  to: GitHead | null;
}

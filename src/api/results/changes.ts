export type FileType = 'file' | 'directory' | 'symlink' | 'fifo' | 'socket' | 'device';

export interface Change {
  kind: 'added' | 'removed' | 'modified' | 'renamed';
  /** Relative to the workspace. In a name that is not UTF-8, each byte above 127 appears as `\xNN`. */
  path: string;
  /** The exact bytes in base64, if they are not UTF-8. */
  pathBytes?: string;
  type: FileType;
  /** For a rename, the earlier path. */
  from?: string;
  fromBytes?: string;
  /** Both are given if the mode changed, in octal with the type. */
  oldMode?: string;
  newMode?: string;
  /** Who made it; null is no session. Left out while the workspace has no sessions. */
  sessions?: (string | null)[];
}

/** What a change's content is, and so whether it has lines. `none` is for a rename or a change of mode alone. */
export type ContentKind =
  'text' | 'non-utf8' | 'binary' | 'none' | 'symlink' | 'directory' | 'special' | 'oversized' | 'damaged';

export interface FileStat extends Change {
  content: ContentKind;
  added: number;
  removed: number;
  /** True if the comparison ran out of time, and the file counts as replaced whole. */
  timedOut: boolean;
  /** Its mtime on the later side. Null if it was removed. */
  modifiedAt: string | null;
}

export interface DiffStat {
  files: FileStat[];
  /** Each `.git` and git-ignored directory that has changes, with their number. */
  folded: { path: string; changes: number }[];
  added: number;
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

/** What no session may change. */
export interface Rules {
  /** Patterns in gitignore's syntax, which hold for every session, in the workspace and its forks. */
  patterns: string[];
  /** The sessions that have further ones. */
  sessions: { id: string; patterns: string[] }[];
}

export interface ChangedRules extends Rules {
  /** Each names a new pattern that matches nothing. */
  warnings: string[];
}

/** A change that a rule kept a session from making. */
export interface Refusal {
  /** `change` is one of a mode, an owner, a time or an xattr, or one by a command of epochfs. */
  action: 'create' | 'write' | 'remove' | 'move' | 'link' | 'change';
  /** The protected path. */
  path: string;
}

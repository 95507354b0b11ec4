/** What a handoff holds. The machine's observations and the agent's claims never share a field. */
import type { Change, GitHead } from './changes.js';

/** Text that an agent gave. Nothing has checked it, and what prints facts does not take this type. */
export type Claim = string & { readonly unverified: true };

export interface Claims {
  agent: Claim;
  goal: Claim | null;
  status: Claim;
  completed: Claim[];
  decisions: Claim[];
  constraints: Claim[];
  blockers: Claim[];
  nextSteps: Claim[];
  /** Paths or patterns from the workspace's root, or advice in words. */
  doNot: Claim[];
  /** The name of the semantic file, if one was read. */
  source: Claim | null;
}

/** The first of a list's entries, and how many there were. At most 1,000 paths or 128 KiB are kept. */
export interface Listing<T> {
  items: T[];
  total: number;
}

export interface GitState extends GitHead {
  subject: string | null;
  committedAt: string | null;
  staged: Listing<string>;
  unstaged: Listing<string>;
  untracked: Listing<string>;
  conflicts: Listing<string>;
}

export interface TestRun {
  command: string;
  /** The exit code as a shell gives it, or null after a timeout. */
  exitCode: number | null;
  timeoutSeconds: number;
  startedAt: string;
  durationMs: number;
  /** The last 64 KiB of its standard output and error together, with secrets redacted. */
  outputTail: string;
  truncated: boolean;
  /** Saved files that it, or a test before it, had changed or removed in the fork when it ended. Left out if none. */
  rewrote?: Listing<string>;
}

export interface Observations {
  /** The handoff before it on its line, or the checkpoint that was named as its parent. */
  parent: string | null;
  /** Whether a parent was named that it does not follow anyway. */
  startsLine: boolean;
  /** The parent, or else the first checkpoint of the line. */
  changedSince: string | null;
  /** What changed since then, without `.git` and what git ignores. */
  changed: Listing<Change>;
  /** Null where there is no repository, or if git could not read it. */
  git: GitState | null;
  /** They ran in order, in one fork of the checkpoint. */
  tests: TestRun[];
  /** Set once `purge` has taken files out of the checkpoint, and with them the tests' output. */
  purged?: true;
}

/** What `list`, `log` and `show` give of a handoff. */
export interface HandoffSummary extends Pick<Observations, 'parent' | 'startsLine'> {
  label: string | null;
  reported: Pick<Claims, 'agent' | 'status' | 'goal'>;
}

export interface Handoff {
  /** The name of its checkpoint. */
  name: string;
  label: string | null;
  createdAt: string;
  /** BLAKE3, in hex, over the rest of this and the checkpoint's content. */
  digest: string;
  observed: Observations;
  reported: Claims;
}

export interface Integrity {
  ok: boolean;
  problem: string | null;
}

export interface SavedHandoff extends Handoff {
  warnings: string[];
}

/** The rest is for the control socket alone. */
export interface BegunHandoff extends Pick<Observations, 'parent' | 'startsLine' | 'changedSince'> {
  name: string;
}

export interface HandoffRecord extends Pick<Handoff, 'name' | 'label' | 'createdAt'> {
  /** Null if the index has lost it. */
  stored: { observed: string; reported: string; digest: string } | null;
}

export interface SortedChange extends Change {
  /** The directory of version control, the ignored directory or the ignored file that covers it. */
  under?: string;
  /** The name of the directory of version control, such as `.git`, that one of its paths lies in. */
  vcs?: string;
}

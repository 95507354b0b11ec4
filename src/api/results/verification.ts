/** What checking, resuming, replaying, restoring and comparing handoffs give. */
import type { Change, GitHead } from './changes.js';
import type { Claim, Claims, Handoff, Integrity, TestRun } from './handoff.js';
import type { RollbackResult } from './undo.js';

export interface Drift {
  /** Without `.git` and what git ignores. */
  changes: Change[];
  /** The same paths, by who changed them. Null is no session. */
  sessions: { session: string | null; paths: string[] }[];
  /** Ignored files and directories, each with its number of changes. They are not drift. */
  ignored: { path: string; changes: number }[];
  /** Changes under a do-not path, ignored or not. */
  forbidden: { rule: Claim; paths: string[] }[];
  /** Null if the handoff saw no repository. `now` is null if that has gone. */
  head: { saved: GitHead; now: GitHead | null; moved: boolean; branchChanged: boolean; gone: boolean } | null;
}

export interface Deduction {
  reason: string;
  points: number;
}

export interface Verification extends Pick<Handoff, 'name' | 'label' | 'createdAt'> {
  /** `failed` is of integrity. `unknown` means that the present state could not be inspected. */
  verdict: 'clean' | 'drift' | 'unknown' | 'failed';
  /** Why it is `unknown` or `failed`. */
  problem: string | null;
  integrity: Integrity;
  /** Null if integrity failed. */
  handoff: Handoff | null;
  /** Null unless the verdict is `clean` or `drift`. */
  drift: Drift | null;
  /** A test is stale unless the verdict is `clean` and nothing has been purged from the checkpoint. */
  tests: (Pick<TestRun, 'command' | 'exitCode'> & { stale: boolean })[];
  /** 100, less the points of the breakdown, and at least 0. */
  confidence: number;
  confidenceBreakdown: Deduction[];
}

export type ResumeTarget = 'claude' | 'codex' | 'glm' | 'plain';

export interface ResumeResult {
  target: ResumeTarget;
  markdown: string;
  verification: Verification;
}

export interface ReplayedTest {
  /** `error` is a timeout. */
  outcome: 'consistent' | 'regression' | 'improved' | 'error';
  recorded: TestRun;
  replayed: TestRun;
}

export interface ReplayResult {
  name: string;
  atCheckpoint: boolean;
  /** The worst of the outcomes. */
  verdict: 'consistent' | 'regression' | 'error';
  tests: ReplayedTest[];
  warnings: string[];
}

export interface RestoreResult {
  name: string;
  /** Where the files are. */
  path: string;
  /** Null unless it was in place. */
  rollback: RollbackResult | null;
}

type OneClaim = 'agent' | 'goal' | 'status';

export interface HandoffDiff {
  from: string;
  to: string;
  /** Only the fields that differ. */
  reported: { [Field in OneClaim]?: { from: Claim | null; to: Claim | null } } & {
    [Field in Exclude<keyof Claims, OneClaim | 'source'>]?: { added: Claim[]; removed: Claim[] };
  };
  /** `head` is null if it is the same. A test's side is null where that handoff did not run it. */
  observed: {
    head: { from: GitHead | null; to: GitHead | null } | null;
    tests: {
      command: string;
      from: Pick<TestRun, 'exitCode'> | null;
      to: Pick<TestRun, 'exitCode'> | null;
    }[];
  };
}

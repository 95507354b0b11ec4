/** Taking the whole tree back, or a part of it. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type { ApplyResult, RollbackPreview, RollbackResult, UndoResult } from '../results/index.js';
import { choices, expect, markers, preview, ref, turnRules } from './common.js';

const rollbackTarget = {
  ref: field('ref', ref.help),
  steps: field('integer', 'count back on this line instead: 1 is the latest checkpoint', {
    min: 1,
    callers: 'user',
    flag: '-n, --num-ancestors <n>',
  }),
  // The SDK takes it as a part of its target.
  skipSafety: field('flag', 'leave safety checkpoints out of that count', { callers: 'internal' }),
};

const applying = {
  session: field('session', "touch only this session's changes"),
  preview,
  markers,
  force: field('flag', 'go on despite conflicts or an open turn'),
  choices,
  expect,
  ...turnRules,
};

const steps = field('integer', 'how many times', { min: 1, max: 100, default: 1 });

export const undo = {
  rollback: {
    summary: 'Take the whole workspace back to a checkpoint',
    effect: 'destroys',
    input: {
      ...rollbackTarget,
      touch: field('flag', 'give the files that change a fresh mtime, so that builds notice'),
      force: field('flag', 'go on even if a process has locked a file that changes'),
      ...turnRules,
    },
    result: returns<RollbackResult>(),
  },
  previewRollback: {
    summary: 'Show what a rollback would change',
    effect: 'reads',
    input: rollbackTarget,
    result: returns<RollbackPreview>(),
  },
  revert: {
    summary: 'Restore files from a checkpoint, and keep your commits',
    effect: 'destroys',
    input: { ref, paths: field('paths', 'only these files and directories'), ...applying },
    result: returns<ApplyResult>(),
  },
  undo: {
    summary: 'Take back the last turn or merge, or all changes since a later checkpoint',
    effect: 'destroys',
    input: {
      steps,
      turn: field('integer', 'take back this turn of the session, and keep the later ones', { min: 1 }),
      git: field('flag', "also take back what it did to git's refs, index, config and hooks"),
      ...applying,
    },
    result: returns<UndoResult>(),
  },
  redo: {
    summary: 'Reverse the latest undo, revert or rollback, and keep what has been done since',
    effect: 'destroys',
    input: { steps, ...applying },
    result: returns<ApplyResult>(),
  },
} satisfies Record<string, Operation>;

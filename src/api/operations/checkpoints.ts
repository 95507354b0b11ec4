/** Taking, listing, keeping and deleting checkpoints. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type { CheckpointInfo, ListedCheckpoint, PruneResult, TakenCheckpoint } from '../results/index.js';
import { notes, ref } from './common.js';

export const checkpoints = {
  checkpoint: {
    summary: 'Name the present state, so that you can return to it',
    effect: 'adds',
    input: {
      name: field('word', 'a new name with no slash; generated if left out'),
      ...notes,
      at: field('ref', 'name the moment at this time, such as @10m, and not the present'),
      pin: field('flag', 'protect it from deletion'),
      session: field('session', "the session that it belongs to (default: the caller's, if it has one)"),
      only: field('paths', 'a revert to it touches only these'),
      automatic: field('flag', "mark it as taken by a program, so that it expires like a turn's", {
        callers: 'programs',
      }),
      apart: field('flag', 'the changes so far are not its own, and first get a safety checkpoint', {
        callers: 'internal',
      }),
    },
    result: returns<TakenCheckpoint>(),
  },
  list: {
    summary: 'List checkpoints, oldest first',
    effect: 'reads',
    input: { session: field('session', "only this session's") },
    result: returns<ListedCheckpoint[]>(),
  },
  delete: {
    summary: 'Delete a checkpoint',
    effect: 'destroys',
    input: {
      ref,
      force: field('flag', 'delete it even if it is pinned', { callers: 'user' }),
      wholeName: field('flag', 'refuse any other REF, so that a guess deletes nothing', {
        callers: 'internal',
      }),
    },
    result: returns<CheckpointInfo>(),
  },
  pin: {
    summary: 'Protect a checkpoint from cleanup, prune and the size limit',
    effect: 'adds',
    input: { ref, pinned: field('flag', 'false takes that protection away', { required: true }) },
    result: returns<CheckpointInfo>(),
  },
  prune: {
    summary: 'Delete old checkpoints; with no limit given, by the configured rule',
    effect: 'destroys',
    input: {
      keep: field('integer', 'keep this many of the newest, and delete the rest, named ones too', { min: 0 }),
      olderThan: field('duration', 'delete those older than this, such as 7d, named ones too'),
      session: field('session', "delete only this session's"),
      dryRun: field('flag', 'show what would be deleted, and delete nothing'),
    },
    result: returns<PruneResult>(),
  },
} satisfies Record<string, Operation>;

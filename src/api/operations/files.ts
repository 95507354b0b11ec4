/** The history of single files, and the search for the change that broke something. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type {
  BisectResult,
  Blame,
  DeletedPath,
  FileVersion,
  Recovered,
  StateInfo,
} from '../results/index.js';
import { ref, refOrLive } from './common.js';

const path = field('path', 'the file', { required: true });

export const files = {
  fileLog: {
    summary: "List a path's versions, oldest first, through renames",
    effect: 'reads',
    input: {
      path,
      moments: field('flag', 'also those that no checkpoint has'),
      patch: field('flag', 'give what each one changed'),
    },
    result: returns<FileVersion[]>(),
  },
  deleted: {
    summary: 'List the files and directories that have gone and can be recovered, oldest first',
    effect: 'reads',
    input: {
      path: field('path', 'only what was in this directory'),
      all: field('flag', "also editors' swap files, and what was in .git and in ignored directories"),
    },
    result: returns<DeletedPath[]>(),
  },
  recover: {
    summary: 'Bring back the last version of a deleted file or directory',
    effect: 'adds',
    input: { path: field('path', 'where it was', { required: true }) },
    result: returns<Recovered>(),
  },
  blame: {
    summary: 'Show which session and turn wrote each line of a file',
    effect: 'reads',
    input: { path, ref: field('ref', 'the file as it was then', { default: 'live', flag: '--at <ref>' }) },
    result: returns<Blame>(),
  },
  states: {
    summary: 'List the states that lead from one to another, oldest first, with both ends',
    effect: 'reads',
    input: {
      from: ref,
      to: field('ref', refOrLive.help, { default: 'live' }),
      moments: field('flag', 'the moments too, and not only the checkpoints'),
    },
    result: returns<StateInfo[]>(),
  },
  bisect: {
    summary: 'Find the first checkpoint at which a command fails',
    effect: 'adds',
    callers: 'user',
    inClient: true,
    input: {
      good: field('ref', 'a state in which it passes', { required: true }),
      bad: field('ref', 'a later one in which it fails (default: the live tree)'),
      jobs: field('integer', 'how many to test at once (default: the processors, at most 4)', {
        min: 1,
        max: 64,
        flag: '-j, --jobs <n>',
      }),
      moments: field('flag', 'go on among the moments that lead to that checkpoint'),
      timeoutSeconds: field('seconds', 'for each run, which then counts as bad (default: 600)', {
        flag: '--timeout <seconds>',
      }),
    },
    result: returns<BisectResult>(),
  },
} satisfies Record<string, Operation>;

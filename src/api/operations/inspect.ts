/** Reading the history. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type {
  Change,
  CheckpointDescription,
  DiffStat,
  LogEntry,
  Timeline,
  WatchEvent,
} from '../results/index.js';
import { ref, refOrLive } from './common.js';

const difference = {
  from: field('ref', "the earlier checkpoint; with a session, the default is that session's start", {
    flag: '-f, --from <ref>',
  }),
  to: field('ref', 'the later one (default: the live tree)', { flag: '-t, --to <ref>' }),
  session: field('session', "only this session's changes"),
  paths: field('paths', 'only these files and directories'),
};

const all = field(
  'flag',
  'list the changes in .git and ignored directories too; a patch then shows ignored files',
);
const path = field('path', 'the file', { required: true });

export const inspect = {
  diff: {
    summary: 'List the paths that differ between two states',
    effect: 'reads',
    input: difference,
    result: returns<Change[]>(),
  },
  diffStat: {
    summary: 'Count the lines that differ between two states',
    effect: 'reads',
    input: { ...difference, all },
    result: returns<DiffStat>(),
  },
  patch: {
    summary: 'Give what differs between two states as a patch that `git apply` accepts',
    effect: 'reads',
    streams: true,
    input: { ...difference, all: field('flag', 'show ignored files too, even those that no path names') },
    result: returns<Uint8Array>(),
  },
  log: {
    summary: 'List every checkpoint of the workspace and its forks, oldest first, as a tree',
    effect: 'reads',
    input: {},
    result: returns<LogEntry[]>(),
  },
  show: {
    summary: 'Describe a checkpoint, and what changed since its parent',
    effect: 'reads',
    input: {
      ref: field('ref', ref.help, { default: 'latest' }),
      session: field('session', 'the session whose checkpoint is meant, where a REF fits several'),
      all,
    },
    result: returns<CheckpointDescription>(),
  },
  read: {
    summary: 'Print a file as a checkpoint has it',
    effect: 'reads',
    streams: true,
    input: {
      ref: refOrLive,
      path,
      follow: field('flag', 'if that state lacks the path, give the file that was later renamed to it', {
        callers: 'sdk',
      }),
    },
    result: returns<Uint8Array>(),
  },
  watch: {
    summary: 'Stream checkpoints, rollbacks and changed paths',
    effect: 'reads',
    streams: true,
    input: {},
    result: returns<WatchEvent>(),
  },
  timeline: {
    summary: 'Give one page of the history, newest first, as the review page shows it',
    effect: 'reads',
    callers: 'internal',
    input: {
      session: field('session', "only this session's"),
      before: field('word', 'the `next` of the page before'),
      limit: field('integer', 'the most checkpoints on a page', { min: 1, max: 1000, default: 500 }),
    },
    result: returns<Timeline>(),
  },
  timelineVersion: {
    summary: 'Give a text that differs whenever the timeline does',
    effect: 'reads',
    callers: 'internal',
    input: {},
    result: returns<string>(),
  },
} satisfies Record<string, Operation>;

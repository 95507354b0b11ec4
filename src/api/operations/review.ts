/** What the review page asks for, and nobody else. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type { ApplyResult, ChangeListing, FileSides } from '../results/index.js';
import { choices, expect, preview, refOrLive, turnRules } from './common.js';

const range = {
  from: field('ref', 'the earlier state', { required: true }),
  to: field('ref', refOrLive.help, { default: 'live' }),
  session: field('session', "only this session's lines"),
};

const file = {
  ...range,
  path: field('path', 'the file', { required: true }),
  formerPath: field('path', 'its path in the earlier state, if that is another'),
};

export const review = {
  listChanges: {
    summary: 'List the files that differ between two states, as git would',
    effect: 'reads',
    callers: 'internal',
    input: {
      ...range,
      folder: field('path', 'only what is in this folded directory'),
      first: field('flag', 'if there are many, give only a few, at once'),
      since: field('integer', 'the `state` of an earlier answer, which this one may only update'),
      also: field('paths', 'with `since`, look at these paths too'),
    },
    result: returns<ChangeListing>(),
  },
  fileSides: {
    summary: 'Give a file before and after the changes of one session',
    effect: 'reads',
    callers: 'internal',
    input: file,
    result: returns<FileSides>(),
  },
  revertHunk: {
    summary: "Take back one hunk of a file's changes, and keep all other lines",
    effect: 'destroys',
    callers: 'internal',
    input: {
      ...file,
      digest: field('word', 'the SHA-256 of the later version, in hex', { required: true }),
      oldStart: field('integer', 'the first line of the hunk before, from 1', { required: true, min: 1 }),
      oldLines: field('integer', 'how many lines it had', { required: true }),
      newStart: field('integer', 'its first line afterwards', { required: true, min: 1 }),
      newLines: field('integer', 'how many lines it has', { required: true }),
      preview,
      force: field('flag', 'in a conflict, replace the whole file'),
      choices,
      expect,
      ...turnRules,
    },
    result: returns<ApplyResult>(),
  },
} satisfies Record<string, Operation>;

/** The routes that are not simply an operation, since they shape its input or its answer for a page. */
import { z } from 'zod';
import { returns } from '../api/operation.js';
import { operations } from '../api/operations/index.js';
import type {
  CloneResult,
  FileSides,
  FsckResult,
  OpenedFork,
  RestartResult,
  ResumeResult,
  SavedHandoff,
  Timeline,
  UnmountResult,
  Verification,
} from '../api/results/index.js';
import { shapeOf } from '../api/schemas.js';
import type { Action, ChangePage, DiffPage, Outcome, Preview, Usage } from './shapes.js';

const PAGE_FILES = 1000;

/** The operation behind each action. */
export const ACTIONS = {
  rewind: 'revert',
  undo: 'undo',
  redo: 'redo',
  'undo-hunk': 'revertHunk',
  merge: 'merge',
} as const satisfies Record<Action, string>;

/** What `GET /diff` takes besides the input of `diffStat`. */
export const paging = {
  filter: z.string().default('').describe('only the files whose path contains this, in any case'),
  offset: z.int().min(0).default(0).describe('how many files to skip'),
  limit: z.int().min(0).default(PAGE_FILES).describe('the most files on a page; 0 gives just the totals'),
  snapshot: z.string().optional().describe('any text; requests with the same one share a comparison'),
};

export function actionInput(action: Action): Record<string, z.ZodType> {
  const { preview, ...shape } = shapeOf(ACTIONS[action], 'http');
  return shape;
}

const { since, also, ...listing } = shapeOf('listChanges', 'http');
const { enforce, ...resuming } = shapeOf('resume', 'http');
const { tests, timeoutSeconds, ...saving } = shapeOf('save', 'http');

export const shaped = {
  'GET /checkpoints': {
    summary: operations.timeline.summary,
    input: shapeOf('timeline', 'http'),
    result: returns<Timeline>(),
  },
  /**
   * A comparison of two ids is kept for the next page. Any other is made anew each time, unless the requests give the
   * same `snapshot`. Either is dropped after a minute without use. For a file's lines, get both sides from `/api/file`.
   */
  'GET /diff': {
    summary: 'Give one page of the changes between two states',
    input: { ...shapeOf('diffStat', 'http'), ...paging },
    result: returns<DiffPage>(),
  },
  /** It is kept as a comparison of `/api/diff` is. A long list of the live tree is updated by what has changed since the last request. */
  'GET /changes': {
    summary: operations.listChanges.summary,
    input: { ...listing, ...paging },
    result: returns<ChangePage>(),
  },
  'GET /sides': {
    summary: operations.fileSides.summary,
    input: shapeOf('fileSides', 'http'),
    result: returns<FileSides>(),
  },
  /** The answer is a download of up to 10 MiB. A symbolic link gives its target. */
  'GET /file': { summary: 'Give the bytes of one version of a file', input: shapeOf('read', 'http') },
  'GET /verify': {
    summary: operations.verify.summary,
    input: shapeOf('verify', 'http'),
    result: returns<Verification>(),
  },
  'GET /resume': { summary: operations.resume.summary, input: resuming, result: returns<ResumeResult>() },
  /** If a file cannot be read, the connection is cut before the answer's end. */
  'GET /export': { summary: 'Give a state as a tar archive', input: shapeOf('export', 'http') },
  'GET /usage': {
    summary: 'Give the sizes of the store',
    input: {
      largest: z.boolean().optional().describe('also say which checkpoints and paths hold the most'),
      below: z.string().optional().describe('the directory whose paths those are'),
    },
    result: returns<Usage>(),
  },
  /**
   * The event `checkpoints` means that the answer of that route may have changed, and `files` that the live tree has.
   * `answers` or `silent` comes about each second, and says whether the workspace's server does.
   * They carry no data. The first two come at the start and after a restart of the server, `files` only while the workspace is
   * mounted. Since an `EventSource` cannot set a header, this route also takes the token as `?token=`.
   */
  'GET /events': { summary: 'Stream server-sent events', input: {} },
  /** It also takes the fields of that action, except `expect` and `force`, with `choices` as JSON text. */
  'GET /preview': {
    summary: 'Show what an action would do',
    input: { action: z.enum(Object.keys(ACTIONS) as Action[]) },
    result: returns<Preview>(),
  },
  'POST /rewind': {
    summary: operations.revert.summary,
    input: actionInput('rewind'),
    result: returns<Outcome>(),
  },
  'POST /undo': { summary: operations.undo.summary, input: actionInput('undo'), result: returns<Outcome>() },
  'POST /redo': { summary: operations.redo.summary, input: actionInput('redo'), result: returns<Outcome>() },
  /** The lines are numbered as in `/api/sides`, and a side without any starts at the line that follows. */
  'POST /undo-hunk': {
    summary: operations.revertHunk.summary,
    input: actionInput('undo-hunk'),
    result: returns<Outcome>(),
  },
  'POST /fork': {
    summary: operations.fork.summary,
    input: {
      ...shapeOf('fork', 'http'),
      path: z
        .string()
        .min(1)
        .max(4096)
        .regex(/^[^\0]*$/)
        .describe(
          'a new or empty directory: absolute, from `~`, or relative to the workspace; a plain name lies beside it',
        ),
    },
    result: returns<OpenedFork>(),
  },
  /** `url` may also be the name of one of this workspace's remotes. The clone goes on if the request is abandoned. */
  'POST /clone': {
    summary: operations.clone.summary,
    input: shapeOf('clone', 'http'),
    result: returns<CloneResult>(),
  },
  /** It runs no tests. */
  'POST /save': { summary: operations.save.summary, input: saving, result: returns<SavedHandoff>() },
  /** It repairs nothing. Damage is an answer whose `ok` is false, and no error. */
  'POST /fsck': {
    summary: operations.fsck.summary,
    input: shapeOf('fsck', 'http'),
    result: returns<FsckResult>(),
  },
  /** It is refused if programs would get errors. */
  'POST /restart': {
    summary: operations.restart.summary,
    input: shapeOf('restart', 'http'),
    result: returns<RestartResult>(),
  },
  /** [Metrics](../fleets.md#metrics) lists them. */
  'GET /metrics': { summary: "Give the workspace's metrics, in Prometheus's text format", input: {} },
  /** It is refused while a turn is open in the fork. */
  'POST /close-fork': {
    summary: 'Close a fork',
    input: {
      discard: z.boolean().optional().describe('keep neither its last state nor its checkpoints'),
      expect: z
        .string()
        .optional()
        .describe('the `state` of its changes: close it only if they are the same'),
    },
    result: returns<UnmountResult>(),
  },
};

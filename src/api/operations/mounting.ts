/** Mounting a workspace, and forks of it. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type {
  MergeResult,
  MountResult,
  OpenedFork,
  UnmountResult,
  WorkspaceStatus,
} from '../results/index.js';
import { exempt, hide, markers, preview, turnRules } from './common.js';

export const mounting = {
  mount: {
    summary: 'Mount a directory in place, and keep its history from now on',
    effect: 'adds',
    callers: 'user',
    input: {
      driver: field('choice', 'what serves the mount (default: kernel)', {
        flag: '--driver <driver>',
        choices: ['kernel', 'fuse-native'],
      }),
      allowOther: field('flag', 'let other users and containers reach it, as far as its modes allow'),
      force: field(
        'flag',
        'mount although programs use the directory, or it is only part of a git repository',
      ),
      exempt,
    },
    result: returns<MountResult>(),
  },
  unmount: {
    summary: 'Make a workspace a plain, current directory again, or close a fork',
    effect: 'destroys',
    callers: 'user',
    input: {
      forget: field('flag', 'also delete its history'),
      discard: field('flag', 'for a fork, keep neither its last state nor its checkpoints'),
      force: field('flag', 'unmount although other processes are using it'),
      exempt,
    },
    result: returns<UnmountResult>(),
  },
  untilUnmounted: {
    summary: 'Wait until this server no longer has the directory mounted',
    effect: 'reads',
    callers: 'internal',
    input: {},
    result: returns<null>(),
  },
  status: {
    summary: 'Show whether a workspace is protected',
    effect: 'reads',
    input: {},
    result: returns<WorkspaceStatus>(),
  },
  fork: {
    summary: 'Mount a second, writable branch of the workspace, at once',
    effect: 'adds',
    input: {
      path: field('directory', 'a new or empty directory outside the workspace', { required: true }),
      from: field('ref', 'the checkpoint to start from (default: the live tree)'),
      hide,
      ttl: field('duration', 'close it once it has gone unused for this long, such as 2h'),
      allowOther: field('flag', 'let other users reach it (default: as the workspace)', { callers: 'user' }),
      exempt,
    },
    result: returns<OpenedFork>(),
  },
  merge: {
    summary: "Apply a fork's file changes to the directory that it came from",
    effect: 'destroys',
    input: {
      ref: field('ref', "apply this checkpoint's line instead, such as one that was pulled"),
      preview,
      markers,
      force: field('flag', "in a conflict, take the fork's version"),
      ...turnRules,
    },
    result: returns<MergeResult>(),
  },
} satisfies Record<string, Operation>;

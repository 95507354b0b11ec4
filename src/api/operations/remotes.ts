/** Pushing, pulling and cloning, and looking after remotes. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type {
  CloneResult,
  PullResult,
  PushResult,
  RemoteCheck,
  RemoteCheckpointInfo,
  RemoteInfo,
  RemotePruned,
} from '../results/index.js';
import { exempt } from './common.js';

const remote = field(
  'word',
  "a remote's name, s3://BUCKET/PREFIX or a directory (default: the last one used)",
);
const url = field('word', 's3://BUCKET/PREFIX, or a directory', { required: true });

/** The client adds the environment to each operation that has it. */
const access = {
  password: field('word', "the remote's password, needed once (default: EPOCHFS_PASSWORD)", {
    callers: 'programs',
  }),
  environment: field('json', "the caller's AWS_ variables", { callers: 'internal', maxBytes: 65_536 }),
};

const cloning = {
  url,
  from: field('ref', "the checkpoint to show (default: the one that the last pusher's files followed)"),
  lazy: field('flag', 'fetch data only when it is read'),
  allowOther: field('flag', 'let other users and containers reach it', { callers: 'user' }),
  exempt,
  ...access,
};

export const remotes = {
  push: {
    summary: 'Send checkpoints to a remote, encrypted',
    effect: 'adds',
    input: {
      remote,
      refs: field('words', 'only these checkpoints (default: all that are new)'),
      afresh: field('flag', 'rely on no checkpoint that is there, and send whatever is missing'),
      ...access,
    },
    result: returns<PushResult>(),
  },
  pull: {
    summary: "Fetch a remote's new checkpoints, and change no live file",
    effect: 'adds',
    input: {
      remote,
      data: field('flag', 'in a lazy clone, fetch all data too, now and from now on'),
      ...access,
    },
    result: returns<PullResult>(),
  },
  clone: {
    summary: "Mount a remote's project in a new directory, and fetch its data as it is read",
    effect: 'adds',
    inClient: true,
    input: { ...cloning, directory: field('directory', 'a new or empty directory', { required: true }) },
    result: returns<CloneResult>(),
  },
  becomeClone: {
    summary: 'Fill a workspace that is new from a remote, and mount it',
    effect: 'adds',
    callers: 'internal',
    input: cloning,
    result: returns<CloneResult>(),
  },
  remotes: {
    summary: 'List the remotes, and how far behind each is',
    effect: 'reads',
    input: {},
    result: returns<RemoteInfo[]>(),
  },
  addRemote: {
    summary: 'Remember a remote, and begin it if it is new',
    effect: 'adds',
    input: {
      name: field('word', 'what to call it', { required: true }),
      url,
      auto: field('word', 'push by itself: turns, for after each turn; a cron expression; or off', {
        flag: '--auto <when>',
      }),
      ...access,
    },
    result: returns<RemoteInfo>(),
  },
  removeRemote: {
    summary: 'Forget a remote, and leave all that it holds',
    effect: 'adds',
    input: {
      remote: field('word', 'its name or address', { required: true }),
      force: field('flag', 'even if some data is only there'),
      ...access,
    },
    result: returns<RemoteInfo>(),
  },
  listRemote: {
    summary: "List a remote's checkpoints, oldest first",
    effect: 'adds',
    input: { remote, ...access },
    result: returns<RemoteCheckpointInfo[]>(),
  },
  checkRemote: {
    summary: 'Check that a remote has all that its checkpoints need',
    effect: 'adds',
    input: { remote, deep: field('flag', 'also fetch all data, and check it against its hashes'), ...access },
    result: returns<RemoteCheck>(),
  },
  pruneRemote: {
    summary: 'Take checkpoints or paths off a remote, and free what nothing there needs',
    effect: 'destroys',
    input: {
      remote,
      keep: field('integer', "of each machine's automatic and safety checkpoints, keep the newest N", {
        min: 1,
      }),
      olderThan: field('duration', 'of those, forget only the ones older than this'),
      delete: field('words', 'forget this checkpoint, given as NAME or NAME@MACHINE', {
        flag: '--delete <name>',
      }),
      paths: field('paths', 'take these out of every checkpoint, for good', {
        flag: '--path <paths...>',
        max: 1000,
      }),
      grace: field(
        'duration',
        'spare younger packs, which a push may be about to use (default: 1d, or 0s with a path)',
      ),
      release: field(
        'duration',
        'let go of the data of incomplete clones that are older than this, and gone for good',
      ),
      dryRun: field('flag', 'show what would go, and change nothing'),
      ...access,
    },
    result: returns<RemotePruned>(),
  },
} satisfies Record<string, Operation>;

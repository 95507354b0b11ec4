/** What the server does for mount, unmount, fork and status. */
import { LIVE } from '../../api/names.js';
import type { Params } from '../../api/operations/index.js';
import type { OpenedFork, Progress, UnmountResult, WorkspaceStatus } from '../../api/results/index.js';
import { freeze, keepState } from '../../history/checkpoint.js';
import { EVERYTHING, selectChanges } from '../../history/diff/selection.js';
import { toHide } from '../../history/fork/hide.js';
import { hasUnsavedWork, lineOf } from '../../history/refs.js';
import { unservedStatus } from '../../home/status.js';
import { NO_SESSION } from '../../store/index.js';
import { toText } from '../../system/bytes.js';
import { parseLifetime } from '../../system/durations.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { isSessionTag } from '../../system/tags.js';
import { withSuccessor } from '../handover.js';
import type { Mount } from '../mount.js';
import { type Call, type Handlers, pathsIn, queued, wholeStateOf } from './call.js';
import { callerOf, protectionFor, requirePerson } from './permissions.js';
import { sizesOf } from './space.js';

async function status(call: Call): Promise<WorkspaceStatus> {
  const { workspace, mount, policies } = call;
  const bypassed = mount === workspace.main && mount.isMounted && (await workspace.bypasses.problem());
  const { store, folder, forks, remotes } = workspace;
  policies.refresh();
  const { branch } = mount.live;
  const below = [...forks.mounts.values()].filter(
    ({ live }) => !branch.fork || live.branch.fork!.origin === branch.id,
  );
  const history = {
    ...sizesOf(call),
    checkpointCount: store.checkpoints.on(branch).length,
    current: lineOf(store, branch.head).next().value?.name ?? null,
    unsaved: hasUnsavedWork(store, branch),
    origin: branch.fork && workspace.mountOf(branch.fork.origin).path,
    forks: below.map((fork) => forks.describe(fork)),
    remotes:
      tolerating(['INVALID_CONFIG'], () => remotes.all.map((remote) => remotes.describe(remote))) ?? [],
    absentBytes: remotes.absentBytes,
  };
  const full =
    store.space.available === 0 && "the store's disk is full, so writes fail; free some space there";
  const lost = store.upkeep.hasLosses ? 'part of the journal was damaged; run `epochfs fsck`' : null;
  const unserved = { ...unservedStatus(workspace, mount.path), ...history };
  if (!mount.isMounted) return unserved;
  return {
    ...unserved,
    state: 'mounted',
    mounted: true,
    driver: mount.driver!.name,
    serverPid: process.pid,
    keeperPid: folder.keeper() ?? null,
    originals: mount === workspace.main ? workspace.follower.status() : null,
    uptimeSeconds: Math.floor(process.uptime()),
    problem:
      [full, lost ?? folder.problem(), policies.warning, bypassed].filter(Boolean).join('. Also, ') || null,
  };
}

async function fork(call: Call, params: Params<'fork'>): Promise<OpenedFork> {
  const {
    workspace: { forks, record, store },
    mount,
  } = call;
  const { path, from = LIVE, allowOther = record.allowOther, exempt } = params;
  const base = from === LIVE ? undefined : keepState(store, wholeStateOf(call, from)).epoch;
  const asked = pathsIn(call, params.hide);
  const hidden = asked && toHide(base ? store.view(base) : mount.live.head, record.path, asked);
  const ttl = parseLifetime(params.ttl ?? 'never');
  if (ttl === 0)
    throw new EpochfsError('INVALID_ARGUMENT', 'ttl: must be more than 0', 'give one such as 2h');
  const session = callerOf(call)?.number;
  const opened = await forks.open(mount, {
    path,
    base,
    allowOther,
    exempt,
    ttl: ttl === Infinity ? undefined : ttl,
    session,
    hiding: hidden?.paths,
  });
  const warnings = (hidden?.repositories ?? []).map(
    (repository) =>
      `the fork has no ${toText(repository)} either, since a hidden path could be read from there`,
  );
  return { ...forks.describe(opened), warnings };
}

/** Whether anyone who is in no session has changed the fork, or taken a checkpoint of it. */
async function holdsWorkOfPerson({ workspace, reader }: Call, mount: Mount): Promise<boolean> {
  const { base, setUp } = mount.live.branch.fork!;
  const checkpoints = workspace.forks.checkpointsOf(mount);
  if (checkpoints.some(({ session, kind }) => !session && kind === 'named')) return true;
  const present = await freeze(mount.live, reader);
  const { changes, writers } = await selectChanges(reader, setUp?.[0]?.after ?? base, present, EVERYTHING);
  return changes.some((change) => writers.of(change).includes(NO_SESSION));
}

async function closeFork(call: Call, { forget, ...closing }: Params<'unmount'>): Promise<UnmountResult> {
  const { forks } = call.workspace;
  // It may have been closed while this request waited.
  const mount = call.workspace.mountOf(call.mount.live.branch.id);
  if (forget)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      "a fork shares its workspace's history",
      'use --discard in place of --forget',
    );
  const { session } = mount.live.branch.fork!;
  if (closing.discard && (!session || session !== callerOf(call)?.number))
    requirePerson(call, 'discard a fork that it did not make');
  if (closing.discard && isSessionTag(call.tag) && (await holdsWorkOfPerson(call, mount)))
    requirePerson(call, "discard a fork that holds the user's work");
  const pinned = closing.discard && forks.checkpointsOf(mount).find((checkpoint) => checkpoint.pinned);
  if (!pinned) return forks.close(mount, closing);
  throw new EpochfsError(
    'CHECKPOINT_PINNED',
    `the fork's checkpoint '${pinned.name}' is pinned`,
    'unpin it, or leave out --discard',
  );
}

export const mounting = {
  status,

  mount: queued(({ workspace, mount, emit, requester }, params) => {
    const report = (progress: Progress): void => {
      requester.check();
      void emit(progress);
    };
    return mount === workspace.main
      ? withSuccessor(() => workspace.mount(params, report))
      : workspace.forks.mount(mount);
  }),

  unmount: queued((call, params) => {
    const { workspace, mount } = call;
    if (mount !== workspace.main) return closeFork(call, params);
    if (params.discard)
      throw new EpochfsError('INVALID_ARGUMENT', `${mount.path} is not a fork`, 'leave out --discard');
    // Until its first mount has finished, a workspace has no history.
    if (params.forget && workspace.record.phase !== 'importing') requirePerson(call, 'delete the history');
    const { sessions } = workspace.store;
    if (protectionFor(call) ?? sessions.all().some(({ open, rules }) => open && rules?.length))
      requirePerson(call, 'unmount a workspace that has rules');
    return withSuccessor(() => workspace.unmount(params));
  }),

  async untilUnmounted({ workspace, mount }) {
    // A failed unmount mounts again before it leaves the queue.
    while (mount.driver) await mount.driver.closed.then(() => workspace.queue.run(() => {}));
    return null;
  },

  fork: queued(fork),
} satisfies Partial<Handlers>;

/** What the server does for mount, unmount, fork and status. */
import { LIVE } from '../../api/names.js';
import type { Progress, WorkspaceStatus } from '../../api/results/index.js';
import { hasUnsavedWork, lineOf } from '../../history/refs.js';
import { unservedStatus } from '../../home/status.js';
import { EpochfsError } from '../../system/errors.js';
import { withSuccessor } from '../handover.js';
import { type Call, checkpointOf, type Handlers, queued } from './call.js';
import { sizesOf } from './space.js';

async function status(call: Call): Promise<WorkspaceStatus> {
  const { workspace, mount, policies } = call;
  const bypassed = mount === workspace.main && mount.isMounted && (await workspace.bypasses.problem());
  const { store, folder, forks } = workspace;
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

  unmount: queued(({ workspace, mount }, params) => {
    if (mount === workspace.main) return withSuccessor(() => workspace.unmount(params));
    if (!params.forget)
      return workspace.forks.close(
        workspace.mountOf(mount.live.branch.id),
        params.force ?? false,
        params.exempt,
      );
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      "a fork shares its workspace's history",
      'unmount it without --forget, then delete its checkpoints',
    );
  }),

  async untilUnmounted({ workspace, mount }) {
    // A failed unmount mounts again before it leaves the queue.
    while (mount.driver) await mount.driver.closed.then(() => workspace.queue.run(() => {}));
    return null;
  },

  fork: queued(async (call, { path, from = LIVE, allowOther, exempt }) => {
    const { forks, record } = call.workspace;
    const base = from === LIVE ? undefined : checkpointOf(call, from);
    return forks.describe(await forks.open(call.mount, path, base, allowOther ?? record.allowOther, exempt));
  }),
} satisfies Partial<Handlers>;

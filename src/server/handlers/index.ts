/** What the server does for each request of the control socket. */
import { deleteCheckpoints, takeCheckpoint } from '../../history/checkpoint.js';
import { hasUnsavedWork, lineOf, LIVE } from '../../history/refs.js';
import { ensureSession } from '../../history/sessions.js';
import type { WorkspaceStatus } from '../../api/results/types.js';
import { EpochfsError } from '../../system/errors.js';
import { Cancelled } from '../../system/tasks.js';
import { type Call, checkpointOf, type Methods, pathsIn } from './call.js';
import { describeCheckpoint, listCheckpoints } from './describe.js';
import { goingBack } from './undo.js';
import { handoffs } from './handoffs.js';
import { looking } from './inspect.js';
import { maintenance } from './maintenance.js';
import { seenThrough } from '../handover.js';
import { retention } from './retention.js';
import { sizesOf, space } from './space.js';
import { restingStatus } from '../../home/status.js';
import { timelines } from './timeline.js';
import { turns } from './sessions.js';
import { watch } from './watch.js';

function status(call: Call): WorkspaceStatus {
  const { workspace, mount } = call;
  const { store, folder, forks, policies } = workspace;
  policies.refresh();
  const { branch } = mount.live;
  const below = [...forks.mounts.values()].filter(
    ({ live }) => !branch.fork || live.branch.fork!.origin === branch.id,
  );
  const history = {
    ...sizesOf(call),
    checkpointCount: store.state.checkpoints.on(branch).length,
    current: lineOf(store, branch.head).next().value?.name ?? null,
    unsaved: hasUnsavedWork(store, branch),
    origin: branch.fork && workspace.mountOf(branch.fork.origin).path,
    forks: below.map((fork) => forks.describe(fork)),
  };
  const lost = store.state.losses.size > 0 ? 'part of the journal was damaged; run `epochfs fsck`' : null;
  const resting = { ...restingStatus(workspace, mount.path), ...history };
  if (!mount.isMounted) return resting;
  return {
    ...resting,
    state: 'mounted',
    mounted: true,
    driver: mount.driver!.name,
    serverPid: process.pid,
    keeperPid: folder.keeper() ?? null,
    uptimeSeconds: Math.floor(process.uptime()),
    problem: [lost ?? folder.problem(), policies.warning].filter(Boolean).join('. Also, ') || null,
  };
}

export const methods: Methods = {
  ...maintenance,
  ...goingBack,
  ...handoffs,
  ...looking,
  ...timelines,
  ...space,
  ...retention,
  ...turns,
  status,
  watch,

  mount: ({ workspace, mount, emit, signal }, params) =>
    workspace.turns.run(() =>
      mount === workspace.main
        ? seenThrough(() =>
            workspace.mount(params, (progress) => {
              if (signal.aborted) throw new Cancelled('the client has gone');
              void emit(progress);
            }),
          )
        : workspace.forks.mount(mount),
    ),

  unmount: ({ workspace, mount }, params) =>
    workspace.turns.run(() => {
      if (mount === workspace.main) return seenThrough(() => workspace.unmount(params));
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

  ping: () => null,

  async untilUnmounted({ workspace, mount }) {
    // A failed unmount mounts again, within its turn.
    while (mount.driver) await mount.driver.closed.then(() => workspace.turns.run(() => {}));
    return null;
  },

  fork: (call, { path, from = LIVE, allowOther, exempt }) =>
    call.workspace.turns.run(async () => {
      const { forks, record } = call.workspace;
      const base = from === LIVE ? undefined : checkpointOf(call, from);
      return forks.describe(
        await forks.open(call.mount, path, base, allowOther ?? record.allowOther, exempt),
      );
    }),

  checkpoint: (call, { session, only, automatic, ...request }) =>
    call.workspace.turns.run(async () => {
      const live = call.mount.served();
      const checkpoint = await takeCheckpoint(live, {
        ...request,
        kind: automatic ? 'automatic' : 'named',
        only: pathsIn(call, only) ?? undefined,
        session: session === undefined ? undefined : ensureSession(live.store, session).number,
      });
      return { ...describeCheckpoint(live.store, checkpoint), warning: call.workspace.policies.warning };
    }),

  list: ({ workspace, mount }) => listCheckpoints(workspace.store, mount.live.branch),

  delete: (call, { ref, force }) =>
    call.workspace.turns.run(async () => {
      const { store } = call.workspace;
      const checkpoint = checkpointOf(call, ref);
      if (checkpoint.pinned && !force) {
        throw new EpochfsError(
          'CHECKPOINT_PINNED',
          `checkpoint '${checkpoint.name}' is pinned`,
          'add --force to delete it',
        );
      }
      const described = describeCheckpoint(store, checkpoint);
      await deleteCheckpoints(store, [checkpoint]);
      store.log.info({ checkpoint: checkpoint.name }, 'deleted');
      return described;
    }),
};

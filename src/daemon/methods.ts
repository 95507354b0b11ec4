/** What the server does for each request of the control socket. */
import { deleteCheckpoints, freeze, takeCheckpoint } from '../history/checkpoint.js';
import { diffEpochs } from '../history/diff.js';
import { headMove } from '../history/git.js';
import { hasUnsavedWork, lineOf, LIVE, resolveRef, stepsBack } from '../history/refs.js';
import { rollBack } from '../history/rollback.js';
import type { Method, Params, ResultOf } from '../protocol/requests.js';
import type { WorkspaceStatus } from '../protocol/types.js';
import type { Checkpoint, Epoch } from '../store/types.js';
import { EpochfsError } from '../system/errors.js';
import type { Live } from '../vfs/live.js';
import { describeChange, describeCheckpoint, listCheckpoints } from './describe.js';
import * as maintenance from './maintenance.js';
import { restingStatus } from './status.js';
import type { ServedWorkspace } from './workspace.js';

export interface Call {
  workspace: ServedWorkspace;
  /** Sends the client an event ahead of the result. Throws `Cancelled` if it has gone, as after Ctrl-C. */
  emit: (event: unknown) => void;
}

export type Methods = {
  [M in Method]: (call: Call, params: Params<M>) => ResultOf[M] | Promise<ResultOf[M]>;
};

function resolveTarget({ store, branch }: Live, target: Params<'rollback'>['target']): Checkpoint {
  if (typeof target === 'string') return resolveRef(store, branch, target);
  return stepsBack(store, branch, target.steps, ({ kind }) => !target.skipSafety || kind !== 'safety');
}

async function epochOf(workspace: ServedWorkspace, ref: string): Promise<Epoch> {
  if (ref === LIVE) return freeze(workspace.mounted());
  return resolveRef(workspace.store, workspace.main.vfs.live.branch, ref).epoch;
}

function status({ workspace }: Call): WorkspaceStatus {
  const { store, main, folder } = workspace;
  const { branch } = main.vfs.live;
  const history = {
    checkpointCount: store.state.checkpoints.count,
    current: lineOf(store, branch.head).next().value?.name ?? null,
    unsaved: hasUnsavedWork(store, branch),
  };
  const lost = store.state.losses.size > 0 ? 'part of the journal was damaged; run `epochfs fsck`' : null;
  const resting = { ...restingStatus(workspace), ...history };
  if (!main.isMounted) return resting;
  return {
    ...resting,
    state: 'mounted',
    mounted: true,
    driver: main.driver!.name,
    serverPid: process.pid,
    keeperPid: folder.keeper() ?? null,
    uptimeSeconds: Math.floor(process.uptime()),
    problem: lost ?? folder.problem() ?? null,
  };
}

export const methods: Methods = {
  ...maintenance,

  mount: ({ workspace, emit }, params) => workspace.turns.run(() => workspace.mount(params, emit)),

  unmount: ({ workspace }, params) => workspace.turns.run(() => workspace.unmount(params)),

  ping: () => null,

  async untilUnmounted({ workspace }) {
    // A failed unmount mounts again, within its turn.
    while (workspace.main.driver)
      await workspace.main.driver.closed.then(() => workspace.turns.run(() => {}));
    return null;
  },

  checkpoint: ({ workspace }, params) =>
    workspace.turns.run(async () =>
      describeCheckpoint(workspace.store, await takeCheckpoint(workspace.mounted(), params)),
    ),

  rollback: ({ workspace }, params) =>
    workspace.turns.run(async () => {
      const { store } = workspace;
      const live = workspace.mounted();
      const target = resolveTarget(live, params.target);
      const { former, previous, saved, changed } = await rollBack(live, target, params.touch ?? false);
      store.log.info({ target: target.name, previous: previous.name }, 'rolled back');
      return {
        target: target.name,
        saved: saved ? previous.name : null,
        previous: previous.name,
        changed: changed.length,
        headMove: headMove(store.view(former), store.view(target.epoch)),
      };
    }),

  async previewRollback({ workspace }, params) {
    const { store } = workspace;
    const live = workspace.mounted();
    const target = resolveTarget(live, params.target);
    const present = await freeze(live);
    const unsaved = hasUnsavedWork(store, live.branch);
    const changes = (await diffEpochs(store, present, target.epoch)).map(describeChange);
    return {
      target: target.name,
      changes,
      unsaved,
      headMove: headMove(store.view(present), store.view(target.epoch)),
    };
  },

  list: ({ workspace }) => listCheckpoints(workspace.store, workspace.main.vfs.live.branch),

  status,

  async diff({ workspace }, { from, to = LIVE }) {
    const changes = await diffEpochs(
      workspace.store,
      await epochOf(workspace, from),
      await epochOf(workspace, to),
    );
    return changes.map(describeChange);
  },

  delete: ({ workspace }, { ref, force }) =>
    workspace.turns.run(async () => {
      const { store } = workspace;
      const checkpoint = resolveRef(store, workspace.main.vfs.live.branch, ref);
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

/** What the server does for `fsck`, `export` and `restart`, for the metrics, and when its settings have changed. */
import { PROTOCOL } from '../../api/wire.js';
import { freeze } from '../../history/checkpoint.js';
import { alteredHandoffs } from '../../history/digest/handoffs.js';
import type { CheckOptions } from '../../store/index.js';
import { controlRequests, filesystemRequests } from '../../system/latencies.js';
import { checkRestart } from '../handover.js';
import { mend } from '../repair.js';
import { type Handlers, queued } from './call.js';
import { exportTree, streamArchive } from './export.js';

export const maintenance = {
  async fsck({ workspace, reader, requester }, { deep, repair }) {
    const { store } = workspace;
    const options: CheckOptions = {
      freeze: (branch) => freeze(workspace.mountOf(branch.id).live, reader),
      requester,
    };
    const repaired = repair ? await mend(workspace, options) : [];
    const report = await store.upkeep.check({ ...options, deep });
    const problems = [...report.problems, ...(await alteredHandoffs(store))];
    return { ...report, ok: problems.length === 0, problems, repaired };
  },

  export: exportTree,

  archive: streamArchive,

  restart: queued(({ workspace, restart }, params) => {
    const seamless = checkRestart(workspace, params);
    restart();
    return { seamless, serverPid: process.pid };
  }),

  reload({ policies }) {
    policies.review();
    policies.read();
    return null;
  },

  offerHistory: ({ policies }, { collect = false }) => policies.thinner.offer(collect),

  thinHistory: ({ policies }, rank) => policies.thinner.thin(rank).then(() => null),

  counters: ({ workspace: { store, follower } }) => ({
    filesystem: filesystemRequests.all(),
    control: controlRequests.all(),
    indexLagSeconds: store.indexLagSeconds,
    originalsLagSeconds: follower.lagSeconds,
  }),

  ping: () => PROTOCOL,
} satisfies Partial<Handlers>;

/** What the server does for `fsck`, `export` and `restart`. */
import { freeze } from '../../history/checkpoint.js';
import { alteredHandoffs } from '../../history/digest/seal.js';
import { type CheckOptions, checkStore } from '../../store/fsck/check.js';
import type { Methods } from './call.js';
import { exportTree } from './export.js';
import { mend } from '../repair.js';
import { checkRestart } from '../handover.js';

export const maintenance: Pick<Methods, 'fsck' | 'export' | 'restart'> = {
  async fsck({ workspace }, { deep, repair }) {
    const { store, turns } = workspace;
    const options: CheckOptions = { freeze: (branch) => freeze(workspace.mountOf(branch.id).live) };
    const repaired = repair ? await turns.run(() => mend(workspace, options)) : [];
    const report = await checkStore(store, { ...options, deep });
    const problems = [...report.problems, ...(await alteredHandoffs(store))];
    return { ...report, ok: problems.length === 0, problems, repaired };
  },

  export: exportTree,

  restart: ({ workspace, restart }, params) =>
    workspace.turns.run(() => {
      const seamless = checkRestart(workspace, params);
      restart();
      return { seamless, serverPid: process.pid };
    }),
};

/** The client's part of `fsck`, which must work on a store that does not open. */
import type { FsckResult } from '../api/results/index.js';
import { codeOf, messageOf } from '../system/errors.js';
import { whileTrue } from '../system/tasks.js';
import type { Client } from './client.js';
import type { FsckOptions } from './options.js';
import { retireServer } from './restart.js';

function doesNotOpen(error: unknown): FsckResult {
  if (codeOf(error) !== 'STORE_DAMAGED') throw error;
  return {
    ok: false,
    problems: [{ kind: 'index', message: messageOf(error), paths: ['.'], checkpoints: [], live: true }],
    omitted: 0,
    warnings: [],
    checked: { checkpoints: 0, inodeVersions: 0, bytes: 0 },
    repaired: [],
  };
}

async function restoreIndex(client: Client): Promise<void> {
  const { folder } = client.place;
  folder.askForRepair(true);
  await retireServer(client, {}).catch((error: unknown) => {
    folder.askForRepair(false);
    throw error;
  });
  await whileTrue(() => folder.wantsRepair() && folder.keeper() !== undefined && !folder.server());
}

export async function fsck(client: Client, { deep, repair }: FsckOptions): Promise<FsckResult> {
  const { folder } = client.place;
  const check = (options: FsckOptions): Promise<FsckResult> =>
    client.call('fsck', options).catch(doesNotOpen);
  const badRecord = folder.hasDamagedRecord();
  if (!repair) {
    const result = await check({ deep });
    const warnings = badRecord ? ['workspace.json is damaged; --repair restores it from its copy'] : [];
    return { ...result, warnings: [...warnings, ...result.warnings] };
  }
  if (badRecord) folder.write(folder.read());
  if ((await check({})).problems.some(({ kind }) => kind === 'index')) await restoreIndex(client);
  const result = await check({ deep, repair });
  return { ...result, repaired: [...(badRecord ? ['restored workspace.json'] : []), ...result.repaired] };
}

/** How a server makes way for its successor, and how the successor finishes what a killed one began. */
import type { Params } from '../api/operations/index.js';
import { type HeldMount, tellKeeper } from '../home/keeper-link.js';
import { spawnKeeper } from '../home/launch.js';
import { messageOf } from '../system/errors.js';
import { occupantsOf } from '../system/occupants.js';
import { processInfo } from '../system/processes.js';
import { NO_CACHES } from '../vfs/types.js';
import type { Mount } from './mount.js';
import { inUse, withoutExempt } from './occupants.js';
import { problemOf, type ServedWorkspace } from './workspace.js';

const KEEPER_PID = process.ppid;

function servedMounts(workspace: ServedWorkspace): Mount[] {
  return workspace.mounts.filter((mount) => mount.driver);
}

/** Says whether every mount can be handed over. One that cannot must not be in use. */
export function checkRestart(workspace: ServedWorkspace, { force, exempt }: Params<'restart'>): boolean {
  const fragile = servedMounts(workspace).filter((mount) => !mount.driver!.handover);
  for (const { path } of force ? [] : fragile) {
    const occupants = withoutExempt(occupantsOf(path, 'any'), exempt);
    if (occupants.length > 0)
      throw inUse(path, occupants, 'they get errors, because this kernel or driver cannot hand a mount over');
  }
  return fragile.length === 0;
}

function heldAs({ driver, vfs }: Mount): HeldMount {
  return { branch: vfs.live.branch.id, fd: null, features: [], ...driver!.handover };
}

/** Stops serving, and leaves the mount in place. Its callers wait for the successor. */
async function letGo(mount: Mount): Promise<void> {
  const { driver, vfs } = mount;
  if (!driver) return;
  await driver.quiet?.();
  if (!driver.handover) await driver.flushMappedPages();
  mount.driver = undefined;
  // The kernel can no longer be asked, so every unlinked file counts as open.
  vfs.live.caches = { ...NO_CACHES, held: (inos) => Promise.resolve(new Set(inos)) };
  await driver.close();
}

/** `process.connected` can stay true after the keeper has been killed, so the process itself is looked at. */
function hasKeeper(): boolean {
  return process.connected && process.ppid === KEEPER_PID && processInfo(KEEPER_PID)?.dead === false;
}

/** If the keeper has died, a new one inherits the descriptors, and its server waits for the store. */
export async function handOver(workspace: ServedWorkspace): Promise<void> {
  const mounts = servedMounts(workspace);
  await workspace.follower.stop();
  if (!hasKeeper() && mounts.length > 0) {
    const { pid } = spawnKeeper(workspace.folder, [...mounts.map(heldAs), ...workspace.follower.held]);
    if (pid === undefined) throw new Error('a new keeper cannot be started');
    workspace.folder.setKeeper(pid);
  }
  for (const mount of mounts) await letGo(mount);
}

/** For a mount or an unmount: if this server dies meanwhile, the keeper starts one to finish or undo it. */
export async function withSuccessor<T>(action: () => Promise<T>): Promise<T> {
  await tellKeeper({ type: 'attaching', active: true });
  return action().finally(() => tellKeeper({ type: 'attaching', active: false }));
}

/** Leaves the directory either plain or mounted. A failure is no reason not to serve the store. */
export async function finishInterrupted(workspace: ServedWorkspace, interrupted: boolean): Promise<void> {
  const { record, main, folder, store } = workspace;
  const remount = interrupted && record.phase === 'covered' && !main.driver;
  if (!remount && record.phase !== 'moving') return;
  try {
    const { bypassed } = await (remount
      ? workspace.mount({ force: true, exempt: [] })
      : workspace.finishMoving());
    store.log.warn({ bypassed, mounted: remount }, 'settled an interrupted mount or unmount');
    folder.setProblem(problemOf(bypassed));
  } catch (err) {
    store.log.error({ err }, 'cannot settle an interrupted mount or unmount');
    folder.setProblem(`a mount or unmount was interrupted, and ${messageOf(err)}; run \`epochfs mount\``);
  }
}

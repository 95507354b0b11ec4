/** The rescue process: it makes a directory plain without its store, by putting the originals back. Its parent has checked that it should. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { UnmountResult } from '../../api/results/index.js';
import { toFailure } from '../../api/wire.js';
import { abortMount } from '../../fuse/mounting.js';
import type { Rescue, Rescued } from '../../home/keeper-link.js';
import { ageOf, hasOriginals, readLabel } from '../../home/originals.js';
import { Folder } from '../../home/folder.js';
import { requireWholeAddon } from '../../system/addon.js';
import { EpochfsError, toEpochfsError, tolerating } from '../../system/errors.js';
import { epochfsMountAt } from '../../system/mounts.js';
import { occupantsOf } from '../../system/occupants.js';
import { daemonAt } from '../../system/processes.js';
import { whileTrue } from '../../system/tasks.js';
import { HostDirectory } from '../attach/host.js';
import { putBack, straysIn, withStrays } from '../attach/originals.js';
import { inUse, withoutExempt } from '../occupants.js';

/** How long a server gets to write out what it can still read. */
const SALVAGE_MS = 60_000;

async function endDaemons(pids: number[]): Promise<void> {
  const running = (): number[] => pids.filter((pid) => daemonAt(pid));
  const signal = (name: NodeJS.Signals): void =>
    running().forEach((pid) => tolerating(['ESRCH'], () => process.kill(pid, name)));
  const ended = whileTrue(() => running().length > 0);
  signal('SIGTERM');
  signal('SIGCONT');
  await Promise.race([ended, sleep(SALVAGE_MS, undefined, { ref: false })]);
  signal('SIGKILL');
  await ended;
}

/** Originals that a sound store still covers are older than its live tree. */
function checkUnclaimed({ path, force, folder }: Rescue): void {
  if (!hasOriginals(path)) return;
  const label = readLabel(path);
  const owner = label && new Folder(`${label.home}/workspaces/${label.id}`);
  const record = owner && !owner.isStoreGone() ? owner.readOrGuess() : undefined;
  const isClaimed = owner ? record?.path === path && record.phase !== 'plain' : folder === undefined;
  if (!isClaimed || force) return;
  throw new EpochfsError(
    'INVALID_PATH',
    `${path} belongs to ${label ? `the store in ${label.home}` : 'the store that its note names'}, which may have newer files`,
    'set EPOCHFS_HOME to that, or add --force to take the files as they are',
  );
}

async function rescue(request: Rescue): Promise<UnmountResult> {
  const { path, force, exempt, daemons } = request;
  const wasMounted = epochfsMountAt(path) !== undefined;
  const occupants = force || daemons.length === 0 ? [] : withoutExempt(occupantsOf(path, 'any'), exempt);
  if (occupants.length > 0) throw inUse(path, occupants, 'their next use of it fails');
  // Without it the server would be ended, and nothing put back.
  requireWholeAddon();
  await endDaemons(daemons);
  await abortMount(path);
  checkUnclaimed(request);
  const [label, found] = [readLabel(path), hasOriginals(path)];
  const restore = async (top: HostDirectory): Promise<UnmountResult['bypassed']> => {
    const strays = request.isMoving ? [] : straysIn(top);
    return withStrays(await putBack(top), strays);
  };
  const bypassed = found ? await HostDirectory.within(path, restore) : [];
  const age = label ? ageOf(label) : 'as they were when it was mounted';
  const outcome = found
    ? `the files are ${age}`
    : 'the directory is left as it is, since it holds no originals';
  const warnings = [`its store could not be used, so ${outcome}`];
  return { wasMounted, forgotten: false, updated: 0, bypassed, warnings, asOf: label?.asOf ?? null };
}

process.umask(0o077);
const answer: Rescued = await rescue(JSON.parse(process.argv[2]!) as Rescue).then(
  (result) => ({ result }),
  (error: unknown) => ({ failure: toFailure(toEpochfsError(error)) }),
);
process.send!(answer, () => process.disconnect());

/** Who misses a mount that works. The server cannot find out, since it must not look at its own mount. */
import fs from 'node:fs';
import { join } from 'node:path';
import { ORIGINALS_NAME } from '../api/names.js';
import { sentenceOf, tolerating } from '../system/errors.js';
import { groupLockOut } from '../system/lock-out.js';
import { deviceOf, epochfsMountAt, isWithin, type MountEntry, procDevice } from '../system/mounts.js';
import { allPids, processInfo, UNREADABLE } from '../system/processes.js';
import { isBystander, namesOf } from '../system/program-kinds.js';

function linkOf(pid: number | 'self', name: string): string | undefined {
  return tolerating(UNREADABLE, () => fs.readlinkSync(`/proc/${pid}/${name}`));
}

/** The covered directory has the mount's path, and so may a directory in a container. */
function standsUnderneath(pid: number, mount: MountEntry): boolean {
  const cwd = linkOf(pid, 'cwd') ?? '';
  if (cwd !== mount.path) return isWithin(join(mount.path, ORIGINALS_NAME), cwd);
  if (linkOf(pid, 'ns/mnt') !== linkOf('self', 'ns/mnt')) return false;
  const stat = tolerating([...UNREADABLE, 'ENOTCONN'], () => fs.statSync(`/proc/${pid}/cwd`));
  return stat !== undefined && procDevice(deviceOf(stat.dev)) !== procDevice(mount);
}

/** Each is a cause and what to do about it. */
export function accessProblems(path: string): string[] {
  const lockOut = groupLockOut(path);
  const mount = epochfsMountAt(path);
  const underneath = allPids()
    .filter((pid) => mount && pid !== process.pid && standsUnderneath(pid, mount))
    .flatMap((pid) => processInfo(pid) ?? [])
    .filter((info) => !isBystander(info));
  const bypass = {
    cause: `these processes stand in the old directory, so what they write bypasses the mount: ${namesOf(underneath)}`,
    fix: 'run `cd .` in a shell, and start any other program again',
  };
  return [...(lockOut ? [lockOut] : []), ...(underneath.length > 0 ? [bypass] : [])].map(sentenceOf);
}

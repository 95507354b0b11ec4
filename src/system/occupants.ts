/** Finds the processes that use a directory. It touches no mount, so a server may call it. */
import fs from 'node:fs';
import { tolerating } from './errors.js';
import { epochfsMountAt, isWithin, type MountEntry, mountTable, procDevice } from './mounts.js';
import { allPids, daemonAt, descriptorsOf, processInfo, UNREADABLE } from './processes.js';

export interface Occupant {
  pid: number;
  command: string;
  /** False if it only stands there. */
  hasFileOpen: boolean;
}

/** Whether a path, as some process sees it, lies in the directory. */
type Test = (path: string) => boolean;

function targetOf(link: string): string | undefined {
  return tolerating(UNREADABLE, () => fs.readlinkSync(link));
}

function leadsInside(isInside: Test, link: string): boolean {
  const target = targetOf(link);
  return target !== undefined && isInside(target);
}

function hasFileOpen(pid: number, isInside: Test, forWriting: boolean): boolean {
  return descriptorsOf(pid).some((fd) => {
    const link = `/proc/${pid}/fd/${fd}`;
    if (!leadsInside(isInside, link)) return false;
    return !forWriting || ((tolerating(UNREADABLE, () => fs.lstatSync(link).mode) ?? 0) & 0o200) !== 0;
  });
}

/** In another mount namespace the filesystem may be at any path, and something else at its own. */
function testIn(pid: number, mount: MountEntry): Test | undefined {
  const table = tolerating([...UNREADABLE, 'EINVAL'], () => mountTable(' ', pid)) ?? [];
  const isOurs = (entry?: MountEntry): boolean => !!entry && procDevice(entry) === procDevice(mount);
  if (!table.some(isOurs)) return undefined;
  const deepestLast = table.sort((a, b) => a.path.length - b.path.length);
  return (path) => isOurs(deepestLast.findLast((entry) => isWithin(entry.path, path)));
}

function occupantsAmong(
  pids: number[],
  testFor: (pid: number) => Test | undefined,
  written: boolean,
): Occupant[] {
  return pids.flatMap((pid) => {
    const isInside = testFor(pid);
    const open = !!isInside && hasFileOpen(pid, isInside, written);
    const info =
      open || (isInside && leadsInside(isInside, `/proc/${pid}/cwd`)) ? processInfo(pid) : undefined;
    // Keeper and server hold the directory underneath their mount.
    return info && !daemonAt(pid) ? [{ pid, command: info.command, hasFileOpen: open }] : [];
  });
}

function isElsewhere(): (pid: number) => boolean {
  const own = targetOf('/proc/self/ns/mnt');
  return (pid) => (targetOf(`/proc/${pid}/ns/mnt`) ?? own) !== own;
}

/** The processes that stand in `directory`, or have a file there open. */
export function occupantsOf(directory: string, files: 'any' | 'written'): Occupant[] {
  const [mount, inOtherNamespace] = [epochfsMountAt(directory), isElsewhere()];
  const testFor = (pid: number): Test | undefined =>
    mount && inOtherNamespace(pid) ? testIn(pid, mount) : (path) => isWithin(directory, path);
  return occupantsAmong(allPids(), testFor, files === 'written');
}

/** Those that use a mount from another mount namespace. The kernel does not count them when it is asked to unmount. */
export function occupantsElsewhere(directory: string): Occupant[] {
  const mount = epochfsMountAt(directory);
  return mount ? occupantsAmong(allPids().filter(isElsewhere()), (pid) => testIn(pid, mount), false) : [];
}

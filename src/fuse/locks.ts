/**
 * The kernel keeps the locks of a mount, and never tells us of them. A helper asks it about each file, which
 * takes microseconds and sees every namespace. `/proc/locks` is only the second way: reading it waits for
 * an RCU grace period, which takes 10 to 20 ms, and it leaves out the holders that our pid namespace lacks.
 */
import fs from 'node:fs/promises';
import type { Ino } from '../store/index.js';
import { type MountEntry, procDevice } from '../system/mounts.js';
import { descriptorInfos } from '../system/processes.js';
import { inChunks } from '../system/tasks.js';
import { type NamedFile, NO_PROCESS } from '../vfs/types.js';
import { callInHelper, CALLS_PER_HELPER, type HelperCall } from './helper.js';

/** The kernel gives the first pid namespace this fixed number. */
const FIRST_NAMESPACE = 'pid:[4026531836]';

/** The holders in `/proc/locks` or in a descriptor's `fdinfo`, which have the same lines. A waiter's line has an arrow. */
function parseLocks(mount: MountEntry, text: string): [Ino, pid: number][] {
  const line = new RegExp(`\\d: (?:POSIX|OFDLCK) +\\S+ +\\S+ (\\S+) ${procDevice(mount)}:(\\d+) `, 'g');
  return [...text.matchAll(line)].map(([, pid, ino]) => [
    Number(ino) as Ino,
    Math.max(Number(pid), NO_PROCESS),
  ]);
}

/** Twice, because the list comes a page at a time, and an entry can slip between two pages. */
async function listLocks(mount: MountEntry): Promise<Map<Ino, number>> {
  const read = (): Promise<string> => fs.readFile('/proc/locks', 'latin1');
  return new Map(parseLocks(mount, (await read()) + (await read())));
}

/** Every locked file of the mount, if no holder can be hidden from us. */
export async function listLocked(mount: MountEntry): Promise<Ino[] | undefined> {
  const seesAll = (await fs.readlink('/proc/self/ns/pid').catch(() => '')) === FIRST_NAMESPACE;
  return seesAll ? [...(await listLocks(mount)).keys()] : undefined;
}

/** Adds to `holders`, and returns the files that the helper could not ask about, such as those that we may not read. */
async function probe(mount: MountEntry, files: NamedFile[], holders: Map<Ino, number>): Promise<NamedFile[]> {
  const calls = files.map(({ path }): HelperCall => ['testLock', path]);
  const results = await callInHelper(mount, calls);
  for (const [at, { ino }] of files.entries()) if (results[at]! > 0) holders.set(ino, results[at]! - 1);
  return files.filter((_, at) => results[at]! < 0);
}

/** An OFD lock belongs to an open file and has no pid, so this finds a process that has that file. */
async function nameOfdHolders(mount: MountEntry, holders: Map<Ino, number>): Promise<void> {
  for await (const { pid, info } of descriptorInfos((target) => target.startsWith('/'))) {
    for (const [ino] of parseLocks(mount, info)) if (holders.get(ino) === NO_PROCESS) holders.set(ino, pid);
  }
}

/** Those of `files` on which a POSIX lock is held, each with a holder's pid or `NO_PROCESS`. */
export async function lockHolders(mount: MountEntry, files: NamedFile[]): Promise<Map<Ino, number>> {
  const holders = new Map<Ino, number>();
  const unasked: NamedFile[] = [];
  let failed = false;
  for (const chunk of inChunks(files, CALLS_PER_HELPER)) {
    const left: NamedFile[] | undefined = failed
      ? undefined
      : await probe(mount, chunk, holders).catch(() => undefined);
    // After a helper that died or was stuck, no other is waited for.
    failed = !left;
    unasked.push(...(left ?? chunk));
  }
  if (unasked.length > 0) {
    const listed = await listLocks(mount);
    for (const { ino } of unasked) if (listed.has(ino)) holders.set(ino, listed.get(ino)!);
  }
  if ([...holders.values()].includes(NO_PROCESS)) await nameOfdHolders(mount, holders);
  return holders;
}

/**
 * A number that a process carries and all its descendants inherit. It is kept in the soft RLIMIT_LOCKS,
 * which Linux has not enforced since 2.4. Unlike the chain of parents it survives a double fork, unlike
 * the environment it can be read without locking the process's memory, and since the kernel holds it,
 * it outlives our server and a reused pid cannot have it.
 */
import { createHash } from 'node:crypto';
import { checked, requireAddon } from './addon.js';
import { tolerating } from './errors.js';
import { allPids, lockLimitOf, processInfo, UNREADABLE } from './processes.js';

export type Tag = number;
export const NO_TAG: Tag = 0;
/** Far above any limit that someone would mean as one. */
const FIRST_TAG = 2 ** 52;
/** Marks the process whose operations only raise inotify events. */
export const ECHO_TAG: Tag = FIRST_TAG;

export function tagFor(sessionId: string): Tag {
  return FIRST_TAG + 1 + createHash('sha256').update(sessionId).digest().readUIntLE(0, 6);
}

/** Whether it is a session's, in this workspace or another. */
export function isSessionTag(tag: Tag): boolean {
  return tag > FIRST_TAG;
}

/** `pid` may be a thread's. The system call is refused for another user's process, whose file is readable. */
export function tagOf(pid: number): Tag {
  const limit = requireAddon().lockLimit(pid);
  return limit >= 0 ? limit : lockLimitOf(pid);
}

export function setTag(pid: number, tag: Tag): void {
  checked(requireAddon().setLockLimit(pid, tag), 'prlimit');
}

/** Tags a process, and those of its present descendants that carry what it carried. */
export function tagFamily(pid: number, tag: Tag): void {
  const inherited = tagOf(pid);
  setTag(pid, tag);
  const processes = allPids().flatMap((other) => processInfo(other) ?? []);
  const family = [pid];
  for (const member of family) {
    for (const child of processes.filter(({ parent }) => parent === member)) {
      if (![inherited, tag].includes(tagOf(child.pid))) continue;
      tolerating(UNREADABLE, () => setTag(child.pid, tag));
      family.push(child.pid);
    }
  }
}

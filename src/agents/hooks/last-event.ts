/** When each harness last reached a workspace. A hook that never runs cannot say so, and only this shows it. */
import type { Folder } from '../../home/folder.js';
import { tolerating } from '../../system/errors.js';
import type { AgentReply } from './events.js';

export interface LastHook {
  time: string;
  /** Why its event was not recorded. */
  failure: string | null;
}

/** Any text may name a harness of the user's own, and only a plain word can name a note. */
const PLAIN_NAME = /^[\w-]{1,64}$/;
const FAILURE_LENGTH = 500;

/** A sandbox may forbid the write. */
export function noteEvent(folder: Folder, runtime: string, { failure, notice }: AgentReply): void {
  if (!PLAIN_NAME.test(runtime)) return;
  const cause = failure ? ` ${notice?.replace(/^epochfs: /, '').slice(0, FAILURE_LENGTH)}` : '';
  tolerating(['EACCES', 'EPERM', 'EROFS', 'EIO'], () =>
    folder.setHookNote(runtime, new Date().toISOString() + cause),
  );
}

export function lastHook(folder: Folder, runtime: string): LastHook | null {
  const [, time, failure = null] = /^(\S+)(?: (.*))?$/s.exec(folder.hookNote(runtime) ?? '') ?? [];
  return time ? { time, failure } : null;
}

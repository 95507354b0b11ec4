/** The reflog entries by which the commits that a ref leaves can be found again. */
import type { ByteString } from '../../../system/bytes.js';
import { isTrue } from '../config-file.js';
import type { GitDirectory } from '../git-directory.js';
import type { LogEntry } from '../refs/store.js';

export function keepsLog(git: GitDirectory, name: ByteString): boolean {
  const setting = git.setting('core.logallrefupdates');
  const isOn =
    setting === undefined ? git.main !== git || !isTrue(git.setting('core.bare')) : isTrue(setting);
  if (isOn && (setting?.toLowerCase() === 'always' || /^(?:HEAD$|refs\/(?:heads|notes)\/)/.test(name)))
    return true;
  return git.refs.log(name) !== undefined;
}

/** Undefined stands for no commit. */
export function logEntry(
  git: GitDirectory,
  from: string | undefined,
  to: string | undefined,
  text: ByteString,
): LogEntry {
  const none = '00'.repeat(git.idBytes);
  const who = { name: 'epochfs', email: 'epochfs@localhost' };
  const when = { seconds: Math.floor(Date.now() / 1000), zone: 0 };
  return { from: from ?? none, to: to ?? none, ...who, ...when, message: `epochfs: ${text}` };
}

/** The log that a deleted ref had, as far as its commits still exist. */
export function formerLog(
  source: GitDirectory,
  live: GitDirectory,
  name: ByteString,
): LogEntry[] | undefined {
  const isLost = (id: string): boolean => live.objects.hasLost(id, source.objects);
  return source.refs.log(name)?.filter(({ from, to }) => !isLost(from) && !isLost(to));
}

import { EpochfsError, messageOf } from '../system/errors.js';
import { processInfo } from '../system/processes.js';
import { setTag, tagFamily, tagFor } from '../system/tags.js';

export function bindProcess(pid: number, session: string, alone: boolean): void {
  if (!Number.isInteger(pid) || pid <= 1 || !processInfo(pid)) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `there is no process ${pid} to bind`,
      'give the pid of a running process',
    );
  }
  try {
    (alone ? setTag : tagFamily)(pid, tagFor(session));
  } catch (error) {
    const hint =
      'it must be a process of your own user, whose hard limit on file locks (`ulimit -Hx`) is unlimited';
    throw new EpochfsError('INVALID_ARGUMENT', `cannot bind process ${pid}: ${messageOf(error)}`, hint);
  }
}

/** The helper process of `echo.ts`. */
import fs from 'node:fs';
import { cString, requireAddon } from '../../system/addon.js';
import { toBuffer } from '../../system/bytes.js';
import { withFile } from '../../system/durable.js';
import { codeOf } from '../../system/errors.js';
import { epochfsMountAt } from '../../system/mounts.js';
import { ECHO_TAG, setTag } from '../../system/tags.js';
import type { Echo } from '../../vfs/types.js';
import type { EchoBatch } from './echo.js';

const IDLE_MS = 10_000;
const UTIME_OMIT = 2 ** 30 - 2;
const addon = requireAddon();

function succeeds(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (codeOf(error)) return false;
    throw error;
  }
}

function create(path: Buffer, { type }: Echo): boolean {
  if (type === 'directory') return succeeds(() => fs.mkdirSync(path));
  return addon.makeNode(cString(path), fs.constants.S_IFREG, 0) === 0;
}

/** The kernel answers for a name that it has cached, without asking the server. Each kind has a second way for that. */
function act(path: Buffer, echo: Echo): void {
  const remove = (): boolean =>
    succeeds(() => (echo.type === 'directory' ? fs.rmdirSync : fs.unlinkSync)(path));
  if (echo.kind === 'removed') return void (remove() || (create(path, echo) && remove()));
  if (echo.kind === 'added' && echo.type !== 'other' && create(path, echo)) return;
  // Setting the mtime alone raises IN_MODIFY.
  addon.setTimes(cString(path), 0, UTIME_OMIT, 0, 0);
}

/**
 * Any other filesystem would obey, so each call goes through a descriptor that is known to be on ours.
 * While the root is held open, its device number cannot pass to another.
 */
function run(root: number, { mount, echoes }: EchoBatch): void {
  const { major, minor } = epochfsMountAt(mount.path) ?? {};
  if (major !== mount.major || minor !== mount.minor) return;
  const device = (minor & 0xff) + major * 2 ** 8 + (minor >>> 8) * 2 ** 20;
  if (fs.fstatSync(root).dev !== device) return;
  for (const echo of echoes) {
    const inParent = (fd: number): void => {
      if (fs.fstatSync(fd).dev === device) act(toBuffer(`/proc/self/fd/${fd}/${echo.link[1]}`), echo);
    };
    succeeds(() =>
      withFile(toBuffer(`/proc/self/fd/${root}/${echo.parentPath}`), fs.constants.O_DIRECTORY, inParent),
    );
  }
}

const idle = setTimeout(() => process.exit(), IDLE_MS);
process.on('disconnect', () => process.exit());
process.on('message', (batch: EchoBatch) => {
  // Each time, since binding one of our ancestors to a session may have replaced it.
  setTag(process.pid, ECHO_TAG);
  succeeds(() => withFile(batch.mount.path, fs.constants.O_DIRECTORY, (root) => run(root, batch)));
  idle.refresh();
  process.send!('done', () => {});
});

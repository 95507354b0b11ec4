/** Whether a workspace's directory is still where its record says. A server may call this: it touches no mount. */
import fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { EpochfsError, tolerating } from '../system/errors.js';
import { epochfsMountAt, FILESYSTEM_TYPE, mountTable } from '../system/mounts.js';
import { allPids, daemonAt, descriptorsOf, UNREADABLE } from '../system/processes.js';
import { shellQuote } from '../system/shell.js';
import { hasOriginals } from './originals.js';
import { canonical } from './paths.js';
import { Folder, type WorkspaceRecord } from './folder.js';

const ABSENT = ['ENOENT', 'ENOTDIR'];

/** The first symbolic link on the way to `path`. It is not followed. */
function linkOnTheWay(path: string): string | undefined {
  if (path === '/') return undefined;
  const isLink = (): boolean => tolerating([...ABSENT, 'EINVAL'], () => fs.readlinkSync(path)) !== undefined;
  return linkOnTheWay(dirname(path)) ?? (isLink() ? path : undefined);
}

/** Why the directory cannot be mounted or written back at its recorded path, if it cannot. */
export function locationProblem({ id, path, phase }: WorkspaceRecord): EpochfsError | undefined {
  if (epochfsMountAt(path)) return undefined;
  const problem = (message: string, hint: string): EpochfsError =>
    new EpochfsError('INVALID_PATH', message, hint);
  const moveBack = `move it back to ${path}`;
  const link = linkOnTheWay(path);
  if (link) return problem(`${link} has become a symbolic link`, `${moveBack}, or mount it by its new path`);
  if (phase === 'plain' || phase === 'importing')
    return fs.existsSync(path)
      ? undefined
      : problem(
          `${path} has been moved or deleted`,
          `mount it by its new path, or put a directory there, or run \`epochfs unmount --forget ${id}\``,
        );
  if (hasOriginals(path)) return undefined;
  const moved = mountTable(FILESYSTEM_TYPE).find(({ source }) => source === id);
  if (moved) return problem(`${path} has been moved to ${moved.path} while mounted`, moveBack);
  if (fs.existsSync(dirname(path))) return undefined;
  return problem(
    `${dirname(path)} is gone; the files of ${path} are safe in the store`,
    `bring that directory back, or run \`mkdir -p ${shellQuote(path)}\`, then mount it`,
  );
}

function holdsMount(pid: number): boolean {
  return descriptorsOf(pid).some(
    (fd) => tolerating(UNREADABLE, () => fs.readlinkSync(`/proc/${pid}/fd/${fd}`)) === '/dev/fuse',
  );
}

/** A copy of the state directory has the same ids and paths, so a mount that `folder` does not serve need not be dead. */
export function requireNoOtherServer(path: string, folder: Folder): void {
  const mount = epochfsMountAt(path);
  if (!mount) return;
  const [own, keeper] = [canonical(folder.path), folder.keeper()];
  const other = allPids()
    .filter((pid) => pid !== process.pid && pid !== keeper)
    .flatMap((pid) => daemonAt(pid) ?? [])
    .find((one) => basename(one.folder) === mount.source && one.folder !== own && holdsMount(one.pid));
  if (!other) return;
  throw new EpochfsError(
    'INVALID_PATH',
    `${path} is mounted from the store in ${new Folder(other.folder).home}`,
    'set EPOCHFS_HOME to that',
  );
}

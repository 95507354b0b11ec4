/** Which directories can be workspaces, and which workspace a path means. */
import fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ORIGINALS_NAME, RESERVED_NAMES } from '../api/names.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { epochfsMountAt, FILESYSTEM_TYPE, isWithin, mountTable } from '../system/mounts.js';
import { expandTilde } from '../system/tilde.js';
import type { Place, Registry } from './registry.js';

const READ_WRITE_ENTER = fs.constants.R_OK | fs.constants.W_OK | fs.constants.X_OK;
/** These, and everything below them. */
const SYSTEM_TREES = [
  '/bin',
  '/boot',
  '/dev',
  '/etc',
  '/lib',
  '/lib32',
  '/lib64',
  '/proc',
  '/sbin',
  '/sys',
  '/usr/bin',
  '/usr/include',
  '/usr/lib',
  '/usr/lib64',
  '/usr/libexec',
  '/usr/sbin',
  '/usr/share',
];
/** These themselves. Projects do live below them. */
const SYSTEM_DIRECTORIES = [
  '/',
  '/dev/shm',
  '/home',
  '/media',
  '/mnt',
  '/opt',
  '/root',
  '/run',
  '/srv',
  '/tmp',
  '/usr',
  '/usr/local',
  '/usr/local/bin',
  '/usr/local/lib',
  '/usr/src',
  '/var',
  '/var/cache',
  '/var/lib',
  '/var/log',
  '/var/tmp',
];

/** Where the shell thinks that it stands, if a rollback or an unmount has taken that directory away. */
export function currentDirectory(): string {
  return tolerating(['ENOENT'], () => process.cwd()) ?? canonical(resolve('/', process.env.PWD ?? ''));
}

/** Expands `~`, and resolves symbolic links as far as the path exists and answers: a dead mount does not. */
export function canonical(given: string): string {
  const path = expandTilde(given);
  // `resolve` would take `link/..` for `.`.
  const absolute = isAbsolute(path) ? path : `${currentDirectory()}/${path}`;
  const real = tolerating(['ENOENT', 'ENOTDIR', 'ENOTCONN', 'ECONNABORTED'], () =>
    fs.realpathSync.native(absolute),
  );
  return real ?? join(canonical(dirname(absolute)), basename(absolute));
}

export function looksLikeId(idOrPath: string): boolean {
  return /^ws-[0-9a-f]+(-\d+)?$/.test(idOrPath) && !fs.existsSync(idOrPath);
}

/** The workspace with this id, or the workspace or fork that holds this path. */
export function findWorkspace(registry: Registry, idOrPath: string): Place | undefined {
  const all = registry.places();
  const literal = resolve(currentDirectory(), expandTilde(idOrPath));
  const exact = all.find(({ record, path }) => record.id === idOrPath || path === literal);
  if (exact) return exact;
  // The current directory is canonical already. Looking at it would wait for a server that is stopped.
  if (idOrPath === '.') return all.find(({ path }) => isWithin(path, literal));
  // Otherwise a mistyped id would be taken for a path inside the current workspace.
  if (looksLikeId(idOrPath)) return undefined;
  const path = canonical(idOrPath);
  const holder = all.find((place) => isWithin(place.path, path));
  const exists = (): boolean =>
    tolerating(['ENOENT', 'ENOTDIR'], () => tolerating(['ENOTCONN'], () => fs.statSync(path)) ?? true) !==
    undefined;
  return holder && (holder.path === path || exists()) ? holder : undefined;
}

function refuse(path: string, reason: string, hint: string): never {
  throw new EpochfsError('INVALID_PATH', `cannot mount ${path}: ${reason}`, hint);
}

function isSystem(path: string): boolean {
  if (SYSTEM_DIRECTORIES.includes(path)) return true;
  return !isWithin('/dev/shm', path) && SYSTEM_TREES.some((tree) => isWithin(tree, path));
}

/** Throws unless `path`, which is canonical, lies where a workspace may. */
export function checkPlace(registry: Registry, path: string): void {
  const project = 'name a project directory';
  if (isSystem(path)) refuse(path, 'it is a system directory', project);
  if (isWithin(path, canonical(homedir()))) refuse(path, 'it is, or holds, the home directory', project);
  const home = canonical(registry.home);
  if (isWithin(path, home))
    refuse(path, `it holds the store, ${home}`, 'set EPOCHFS_HOME to a directory outside it');
  if (isWithin(home, path)) refuse(path, `it lies inside the store, ${home}`, project);
  // The server would wait for itself the next time that it loaded one of these.
  for (const own of [canonical(fileURLToPath(new URL('../..', import.meta.url))), process.execPath]) {
    if (isWithin(path, own))
      refuse(
        path,
        `it holds ${own}, which the server runs from`,
        'install that outside the workspace, for example with `npm install -g`',
      );
  }
  for (const record of registry.places().filter((place) => place.path !== path)) {
    const forget = `use that workspace, or run \`epochfs unmount --forget\` on it`;
    if (isWithin(path, record.path)) refuse(path, `it holds another workspace, ${record.path}`, forget);
    if (isWithin(record.path, path)) refuse(path, `it lies inside another workspace, ${record.path}`, forget);
  }
  for (const mount of mountTable()) {
    if (mount.path === path) continue;
    if (isWithin(path, mount.path))
      refuse(path, `it holds another mount, ${mount.path}`, 'unmount that first');
    if (mount.type === FILESYSTEM_TYPE && isWithin(mount.path, path))
      refuse(path, `it lies inside another workspace, ${mount.path}`, project);
    if (mount.type === FILESYSTEM_TYPE && isWithin(mount.path, home))
      refuse(
        path,
        `the store lies inside a workspace, ${mount.path}`,
        'set EPOCHFS_HOME to a directory outside it',
      );
  }
}

/** Throws unless `path` is a directory whose content can be taken in. */
export function checkContent(path: string): void {
  if (epochfsMountAt(path)) {
    refuse(
      path,
      'it is mounted from another store, or was moved here while mounted',
      'set EPOCHFS_HOME to that store, or move it back; if the store is lost, run `epochfs unmount` on it first',
    );
  }
  const stat = tolerating(['ENOENT', 'ENOTDIR'], () => fs.statSync(path));
  if (!stat && path.includes('\ufffd')) refuse(path, 'its path is not UTF-8', 'rename it');
  if (!stat) refuse(path, 'there is no such directory', 'create it first');
  if (!stat.isDirectory()) refuse(path, 'it is not a directory', 'name a directory');
  if (!tolerating(['EACCES', 'EPERM', 'EROFS'], () => (fs.accessSync(path, READ_WRITE_ENTER), true)))
    refuse(path, 'you may not read it and write to it', 'check its owner and mode, or mount a copy');
  for (const name of RESERVED_NAMES.filter((name) =>
    fs.lstatSync(join(path, name), { throwIfNoEntry: false }),
  )) {
    if (name !== ORIGINALS_NAME) refuse(path, `it holds ${name}, a name that epochfs needs`, 'rename that');
    refuse(
      path,
      `its files were set aside in ${name} by a mount at another path, or from another store`,
      'set EPOCHFS_HOME to that store; for a copy, or if the store is lost, run `epochfs unmount` on it first',
    );
  }
}

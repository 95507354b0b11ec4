import fs from 'node:fs';
import { checked, cString, requireAddon, socketPair } from '../system/addon.js';
import { appArmorFinding, confinesFusermount } from '../system/apparmor.js';
import { codeOf, EpochfsError, messageOf } from '../system/errors.js';
import { epochfsMountAt, FILESYSTEM_TYPE } from '../system/mounts.js';
import { isRoot } from '../system/processes.js';
import { type Outcome, runProgram } from '../system/programs.js';
import type { MountRequest } from './driver.js';

const [MS_NOSUID, MS_NODEV, MS_NOATIME] = [2, 4, 1024];

/** `path` is given where the cause may be a complaint of `fusermount3`. */
export function mountFailure(cause: string, path?: string): EpochfsError {
  if (path && cause.includes('mount failed: Permission denied') && confinesFusermount()) {
    const finding = appArmorFinding(path);
    return new EpochfsError('MOUNT_FAILED', `cannot mount: ${cause}, because ${finding.cause}`, finding.fix);
  }
  const hint = cause.includes('user_allow_other')
    ? 'add the line user_allow_other to /etc/fuse.conf, or leave out --allow-other'
    : '`epochfs doctor` checks what FUSE needs';
  return new EpochfsError('MOUNT_FAILED', `cannot mount: ${cause}`, hint);
}

export function optionsFor({ allowOther }: MountRequest): string {
  return allowOther ? 'default_permissions,allow_other' : 'default_permissions';
}

function mountDirectly(request: MountRequest): number {
  const fd = fs.openSync('/dev/fuse', 'r+');
  const options = `fd=${fd},rootmode=40000,user_id=0,group_id=${process.getegid!()},${optionsFor(request)}`;
  const [source, path, type] = [cString(request.source), cString(request.path), cString(FILESYSTEM_TYPE)];
  const result = requireAddon().mount(
    source,
    path,
    type,
    MS_NOSUID | MS_NODEV | MS_NOATIME,
    cString(options),
  );
  if (result < 0) fs.closeSync(fd);
  checked(result, 'mount');
  return fd;
}

async function fusermount(args: string[], options?: Parameters<typeof runProgram>[2]): Promise<Outcome> {
  return runProgram('fusermount3', args, options).catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    throw new EpochfsError('MOUNT_FAILED', 'fusermount3 is not installed', 'install the fuse3 package');
  });
}

async function mountThroughHelper(request: MountRequest): Promise<number> {
  const [ours, theirs] = socketPair();
  try {
    // Ubuntu 25.04's AppArmor profile refuses any further flag, even noatime. FUSE leaves atimes alone without it.
    const options = `fsname=${request.source},subtype=epochfs,${optionsFor(request)}`;
    const { ok, complaint } = await fusermount(['-o', options, '--', request.path], {
      descriptors: [theirs],
      env: { _FUSE_COMMFD: '3' },
    });
    if (!ok) throw mountFailure(complaint, request.path);
    return checked(requireAddon().receiveDescriptor(ours), 'recvmsg');
  } finally {
    fs.closeSync(ours);
    fs.closeSync(theirs);
  }
}

/** Mounts, and returns the descriptor on which the requests arrive. */
export async function mountDevice(request: MountRequest): Promise<number> {
  try {
    return isRoot() ? mountDirectly(request) : await mountThroughHelper(request);
  } catch (error) {
    throw error instanceof EpochfsError ? error : mountFailure(messageOf(error));
  }
}

/**
 * Takes the epochfs mount at `path` out of the tree, in another process, because this one may have to
 * serve it meanwhile. Returns false if it is in use and `evenIfBusy` is not set.
 */
export async function unmountPath(path: string, evenIfBusy: boolean): Promise<boolean> {
  if (!epochfsMountAt(path)) return true;
  const { complaint } = isRoot()
    ? await runProgram('umount', [
        '--no-canonicalize',
        '--internal-only',
        ...(evenIfBusy ? ['--lazy'] : []),
        '--',
        path,
      ])
    : await fusermount([evenIfBusy ? '-uz' : '-u', '--', path]);
  if (!epochfsMountAt(path)) return true;
  if (complaint.includes('busy')) return false;
  throw new EpochfsError(
    'MOUNT_FAILED',
    `cannot unmount: ${complaint}`,
    'unmount it by hand, then try again',
  );
}

/** Fails every request of a mount that nobody serves, even if a stuck thread still holds its descriptor. */
export async function abortMount(path: string): Promise<void> {
  const mount = epochfsMountAt(path);
  if (!mount) return;
  if (isRoot()) await runProgram('umount', ['--no-canonicalize', '--internal-only', '--force', '--', path]);
  else await fs.promises.writeFile(`/sys/fs/fuse/connections/${mount.minor}/abort`, '1').catch(() => {});
  await unmountPath(path, true);
}

/** FUSE filesystems in C that pass everything through to a plain directory, and keep no history. */
import { join } from 'node:path';
import { sh } from '../shell.js';
import type { Contender, ContenderName } from './contender.js';
import { filledDirectory } from './plain.js';

const MERGERFS_CACHES = [
  'cache.files=auto-full',
  'cache.entry=3600',
  'cache.negative_entry=3600',
  'cache.attr=3600',
  'cache.symlinks=true',
  'cache.readdir=true',
].join();

/** `mount` is run beside the directory `tree`, and mounts it on `mount`. */
function peer(name: ContenderName, mount: string): Contender {
  return {
    name,
    async open(home, fill) {
      const storage = await filledDirectory(home, fill);
      const dir = join(home, 'mount');
      await sh(`cd "$1"; mkdir mount; ${mount} "$1/mount" >/dev/null 2>log || { cat log >&2; false; }`, home);
      return { contender: name, dir, storage, close: () => sh('fusermount3 -uz "$1"', dir) };
    },
  };
}

export const bindfs = peer('bindfs', 'bindfs --no-allow-other tree');
export const fuseOverlayfs = peer(
  'fuse-overlayfs',
  'mkdir lower work; fuse-overlayfs -o lowerdir=lower,upperdir=tree,workdir=work',
);
export const mergerfs = peer('mergerfs', `mergerfs -o ${MERGERFS_CACHES},minfreespace=0 "$1/tree"`);

export const PEERS = [bindfs, fuseOverlayfs, mergerfs];

import { join } from 'node:path';
import { sh, timeScript } from '../shell.js';
import type { Contender, VersionedPlace } from './contender.js';

const MOUNT = `
  cd "$1"; mkdir image mount
  truncate -s 32G image/disk
  mkfs.btrfs -q image/disk
  mount -o loop image/disk mount`;

// ws-ckpt also walks the whole snapshot before this swap. Leaving that out favours btrfs.
const SWAP = 'mv live old; btrfs subvolume snapshot "$1" live; btrfs subvolume delete old';

/** Snapshots of a subvolume on a loop device, which is what ws-ckpt runs. */
export const btrfs: Contender<VersionedPlace> = {
  name: 'btrfs',
  async open(home, fill) {
    if (process.getuid?.() !== 0) throw new Error('mounting a loop device needs root');
    const mount = join(home, 'mount');
    const dir = join(mount, 'live');
    const close = (): Promise<string> => sh('umount "$1" || umount -l "$1"', mount);
    await sh(MOUNT, home);
    try {
      await sh('btrfs subvolume create "$1"', dir);
      await fill(dir);
    } catch (error) {
      await close();
      throw error;
    }
    return {
      contender: 'btrfs',
      dir,
      storage: join(home, 'image'),
      checkpoint: (name) => timeScript(mount, 'btrfs subvolume snapshot -r live "$1"', name),
      rollback: (name) => timeScript(mount, SWAP, name),
      close,
    };
  },
};

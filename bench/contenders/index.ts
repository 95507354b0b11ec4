import { btrfs } from './btrfs.js';
import type { Contender } from './contender.js';
import { fuseNative, kernel } from './epochfs.js';
import { floor } from './floor.js';
import { bindfs, PEERS } from './peers.js';
import { ext4 } from './plain.js';
import { shadowGit } from './shadow-git.js';

export { bindfs, btrfs, ext4, floor, fuseNative, kernel, PEERS, shadowGit };

/** Those that do ordinary file work in a way of their own. The first is the baseline. */
export const FILESYSTEMS: Contender[] = [ext4, kernel, fuseNative, ...PEERS];
export const CONTENDERS: Contender[] = [...FILESYSTEMS, floor, btrfs, shadowGit];

import type { Checkpoint, Ino, Undone } from '../../store/index.js';
import type { Live } from '../../vfs/live.js';
import { safeguard } from '../checkpoint.js';
import { settle } from './settle.js';

export interface Switched {
  /** The checkpoint that holds the state that was left, and whether it was taken for that. */
  previous: Checkpoint;
  saved: boolean;
  /** The inodes that differ. */
  changed: Ino[];
}

/**
 * One journal record saves any unsaved work and switches the epoch, so a crash leaves all of it or none.
 * `redone` names the entry of the redo list that this reverses.
 */
export async function rollBack(
  live: Live,
  target: Checkpoint,
  touch: boolean,
  redone?: Undone,
): Promise<Switched> {
  const { store, branch } = live;
  await settle(live);
  await live.caches.flushMappedPages();
  const { epoch, save } = safeguard(store, branch, 'pre-rollback', `Before the rollback to ${target.name}`);
  const undone =
    redone || epoch === target.epoch ? [] : [{ state: epoch, target: target.epoch, scope: null }];
  store.branches.rollBack(branch, target.epoch, { save, touch, redone: redone && [redone], undone });
  const previous = store.checkpoints.at(epoch)!;
  const [changed] = await Promise.all([settle(live), store.sync()]);
  return { previous, saved: save !== undefined, changed };
}

import { CONTROL_NAME } from '../api/names.js';
import { type Ino, isDirectory, ROOT } from '../store/index.js';
import { tolerating } from '../system/errors.js';
import type { Live } from './live.js';
import type { StaleEntry } from './types.js';

const BATCH = 500;

/**
 * Makes the kernel ask again for every name, attribute and byte of a mount. It has nothing below a directory that it
 * does not hold, so this costs what is cached.
 */
export async function dropCaches(live: Live): Promise<void> {
  const { caches } = live;
  await caches.expireAllNames?.();
  const held: Ino[] = [
    ...(await caches.invalidate([{ link: [ROOT, CONTROL_NAME], moved: false }], [], [ROOT])),
  ];
  for (const ino of held) {
    const inode = tolerating(['STORE_DAMAGED'], () => live.head.find(ino));
    const children = inode && isDirectory(inode) ? live.head.readableEntries(inode, () => {}) : [];
    for (let at = 0; at < children.length; at += BATCH) {
      const batch = children.slice(at, at + BATCH);
      const entries = batch.map(({ name }): StaleEntry => ({ link: [ino, name], moved: true }));
      held.push(
        ...(await caches.invalidate(
          entries,
          [],
          batch.map((child) => child.ino),
        )),
      );
    }
  }
}

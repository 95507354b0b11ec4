import type { Step } from '../../store/records.js';
import { NO_ORIGIN } from '../../store/store.js';
import {
  type Checkpoint,
  type Epoch,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  linksMissingFrom,
  NO_EPOCH,
  sameTime,
  type Undone,
} from '../../store/types.js';
import type { View } from '../../store/view.js';
import type { Live } from '../../vfs/live.js';
import type { StaleEntry } from '../../vfs/types.js';
import { safeguard } from '../checkpoint.js';
import { echoesOf } from './echoes.js';

const BATCH = 500;
const RENAME_PASSES = 4;

export interface Switched {
  /** The state that was left. */
  former: Epoch;
  /** The checkpoint that holds it, and whether it was taken for that. */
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
  const former = branch.head;
  const [previous, safety] = safeguard(
    store,
    branch,
    'pre-rollback',
    `Before the rollback to ${target.name}`,
  );
  const undone =
    redone || previous === target ? [] : [{ state: previous.epoch, target: target.epoch, scope: null }];
  const travel = { redone: redone ? [branch.redo.indexOf(redone)] : [], undone };
  store.commit(['rollback', branch.id, store.state.counters.nextEpoch, safety, target.epoch, touch, travel]);
  const [changed] = await Promise.all([settle(live), store.journal.sync()]);
  return { former, previous, saved: safety !== null, changed };
}

/**
 * Makes the kernel forget what a switch of epoch has changed. Requests are served meanwhile. A server
 * that takes over calls this again, so every step can be repeated.
 */
export async function settle(live: Live): Promise<Ino[]> {
  const { store, branch } = live;
  if (branch.former === NO_EPOCH) return [];
  const [before, after] = [store.view(branch.former), store.view(store.state.epochs.parentOf(branch.head))];
  const candidates = [...(await store.changedBetween(before.epoch, after.epoch))];
  const changed: Ino[] = [];
  const unnoticed: Ino[] = [];
  const known = new Set<Ino>();
  for (let at = 0; at < candidates.length; at += BATCH) {
    const batch = candidates
      .slice(at, at + BATCH)
      .filter((ino) => differs(before.find(ino), after.find(ino)));
    if (branch.touch) touch(live, batch);
    const held = await announce(live, before, after, batch);
    unnoticed.push(...held.filter((ino) => needsLookUp(live, ino, before.find(ino), after.find(ino))));
    changed.push(...batch);
    for (const ino of held) known.add(ino);
  }
  if (unnoticed.length > 0) await live.caches.lookUp?.(unnoticed.map((ino) => after.pathOf(ino)));
  for (let pass = 0; pass < RENAME_PASSES && live.doubtful.length > 0; pass++) {
    await live.caches.invalidate(
      live.doubtful.splice(0).map((link) => ({ link, moved: true })),
      [],
      [],
    );
  }
  live.doubtful.length = 0;
  store.commit(['settled', branch.id]);
  live.caches.echo?.(echoesOf(before, after, changed, known));
  return changed;
}

/** Every change sets the ctime, and no two changes set the same one. */
function differs(before: Inode | undefined, after: Inode | undefined): boolean {
  return before && after ? !sameTime(before.ctime, after.ctime) : before !== after;
}

/**
 * Until its path is looked up, whoever stands in a moved directory is told the old one, and whoever has
 * mapped a file that grew gets SIGBUS past the old size.
 */
function needsLookUp(live: Live, ino: Ino, before: Inode | undefined, after: Inode | undefined): boolean {
  if (!after) return false;
  if (isDirectory(after)) return !!before && linksMissingFrom(before.links, after.links).length > 0;
  return after.size > (before?.size ?? 0) && (live.caches.mayBeMapped?.(ino) ?? false);
}

function touch(live: Live, inos: Ino[]): void {
  const mtime = live.store.now();
  const files = inos.filter((ino) => isFile(live.head.find(ino) ?? { mode: 0 }));
  if (files.length > 0)
    live.store.edit(
      live.branch,
      NO_ORIGIN,
      files.map((ino): Step => ['attributes', ino, { mtime }]),
    );
}

/** Resolves to those of `inos` that the kernel holds. */
async function announce(live: Live, before: View, after: View, inos: Ino[]): Promise<Ino[]> {
  const entries: StaleEntry[] = [];
  const directories = new Set<Ino>();
  for (const ino of inos) {
    const [old, now] = [before.find(ino), after.find(ino)];
    const moved = now !== undefined && isDirectory(now);
    for (const link of linksMissingFrom(now?.links ?? [], old?.links ?? [])) entries.push({ link, moved });
    for (const link of linksMissingFrom(old?.links ?? [], now?.links ?? []))
      entries.push({ link, moved: true });
    for (const [directory] of old?.links ?? []) directories.add(directory);
  }
  const held = [...(await live.caches.invalidate(entries, [...directories], inos))];
  for (const ino of held) live.resized.add(ino);
  live.adopt(held.filter((ino) => before.find(ino) && !live.head.find(ino) && !live.limbo.find(ino)));
  live.revive(inos.filter((ino) => live.head.find(ino)));
  return held;
}

/** Telling the kernel what a rollback or an application has changed. */
import {
  Edit,
  type Ino,
  type Inode,
  isDirectory,
  isFile,
  linksMissingFrom,
  NO_EPOCH,
  type Reader,
  sameTime,
  type View,
} from '../../store/index.js';
import { breathe } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import type { Echo, StaleEntry } from '../../vfs/types.js';
import { Classifier } from '../classes.js';
import { dropRevivedLocks } from '../vcs/stale-locks.js';
import { echoesOf, MAX_PATH_BYTES } from './echoes.js';

const BATCH = 500;
const RENAME_PASSES = 4;

const underWay = new WeakMap<Live, Promise<unknown>>();

/**
 * Makes the kernel forget what a switch of epoch has changed, and tells file watchers. Requests are served
 * meanwhile. A server that takes over calls this again, so all of it can be repeated.
 * Resolves to the inodes that differ.
 */
export async function settle(live: Live): Promise<Ino[]> {
  if (live.branch.former === NO_EPOCH) return [];
  const settled = live.store.withReader((reader) => announceSwitch(live, reader));
  underWay.set(live, Promise.allSettled([settled]));
  return settled;
}

/** Set while the kernel may still show the files as they were before a switch. It never rejects. */
export function settling(live: Live): Promise<unknown> | undefined {
  return live.branch.former === NO_EPOCH ? undefined : underWay.get(live);
}

async function announceSwitch(live: Live, reader: Reader): Promise<Ino[]> {
  const { store, branch } = live;
  const [before, after] = [reader.view(branch.former), reader.view(store.epochs.parentOf(branch.head))];
  const candidates = [...(await reader.changedBetween(before.epoch, after.epoch))];
  // A touch that was answered before this switch would put the old size back in the kernel's cache.
  if (live.echoing > 0) await live.caches.awaitEchoes?.();
  const classes = branch.touch === 'sources' ? new Classifier([after], live.root) : undefined;
  const changed: Ino[] = [];
  const known = new Set<Ino>();
  for (let at = 0; at < candidates.length; at += BATCH) {
    const batch = candidates
      .slice(at, at + BATCH)
      .filter((ino) => differs(before.find(ino), after.find(ino)));
    live.onSwitch?.(before, batch);
    dropRevivedLocks(live, before, after, batch);
    if (branch.touch) touch(live, batch, classes);
    const held = await announce(live, before, after, batch);
    changed.push(...batch);
    for (const ino of held) known.add(ino);
  }
  const echoes = live.caches.echo ? await echoesOf(before, after, changed, known) : [];
  const touches = standInForLookUps(echoes) ? echoes.splice(0) : [];
  for (const { ino } of touches) known.delete(ino);
  const unnoticed = await needingLookUp(live, before, after, [...known]);
  const paths = unnoticed.map((ino) => after.pathOf(ino)).filter(({ length }) => length <= MAX_PATH_BYTES);
  if (paths.length > 0) await live.caches.lookUp?.(paths);
  if (touches.length > 0) await live.caches.echo?.(touches);
  await expireStaleNames(live);
  store.branches.markSettled(branch);
  if (echoes.length > 0) await live.caches.echo?.(echoes);
  return changed;
}

/**
 * The echo of a changed file tells the kernel its size too. So where no name comes or goes, which can only be echoed
 * once the branch is settled, one helper does both. Of very many echoes, not all are waited for.
 */
function standInForLookUps(echoes: Echo[]): boolean {
  return echoes.length <= BATCH && echoes.every(({ kind }) => kind === 'changed');
}

async function expireStaleNames({ staleNames, caches }: Live): Promise<void> {
  for (let pass = 0; pass < RENAME_PASSES && staleNames.length > 0; pass++) {
    const entries = staleNames.splice(0).map((link) => ({ link, moved: true }));
    await caches.invalidate(entries, [], []);
  }
  staleNames.length = 0;
}

/** Every change sets the ctime, and no two changes set the same one. */
export function differs(before: Inode | undefined, after: Inode | undefined): boolean {
  return before && after ? !sameTime(before.ctime, after.ctime) : before !== after;
}

/**
 * Until its path is looked up, whoever stands in a moved directory is told the old one, and whoever has
 * mapped a file that grew gets SIGBUS past the old size.
 */
async function needingLookUp({ caches }: Live, before: View, after: View, held: Ino[]): Promise<Ino[]> {
  const [moved, grown] = [[] as Ino[], [] as Ino[]];
  for (const ino of held) {
    const [old, now] = [before.find(ino), after.find(ino)];
    if (now && !isDirectory(now) && now.size > (old?.size ?? 0)) grown.push(ino);
    else if (old && now && isDirectory(now) && linksMissingFrom(old.links, now.links).length > 0)
      moved.push(ino);
    await breathe();
  }
  return [...moved, ...((await caches.mappedAmong?.(grown)) ?? [])];
}

/** With `classes`, only the sources. */
function touch(live: Live, inos: Ino[], classes: Classifier | undefined): void {
  const [edit, mtime, { head }] = [new Edit(), live.store.now(), live];
  for (const ino of inos.filter((one) => isFile(head.find(one) ?? { mode: 0 })))
    if ((classes?.classifyAtOnce(head.pathOf(ino), false).kind ?? 'source') === 'source')
      edit.setAttributes(ino, { mtime });
  live.store.edit(live.branch, edit);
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

/** Removing paths from all history. */
import type { Job } from '../store/collect/job.js';
import type { ChunkId } from '../store/packs/format.js';
import type { Purge, Step } from '../store/records.js';
import type { Store } from '../store/store.js';
import { isChunk } from '../store/streams.js';
import { type Epoch, type Ino, isDirectory, type Link, NO_SESSION } from '../store/types.js';
import type { View } from '../store/view.js';
import { type ByteString, directoryOf, toText } from '../system/bytes.js';
import { EpochfsError } from '../system/errors.js';
import { breathe } from '../system/tasks.js';
import type { Live } from '../vfs/live.js';
import { settle } from './apply/rollback.js';

export interface Found extends Purge {
  /** Every path at which the entries appear. A directory above one may have been moved. */
  paths: ByteString[];
  /** The checkpoints and open epochs that see any of them. */
  epochs: Epoch[];
}

function keptEpochs({ state }: Store): Epoch[] {
  const ofBranches = [...state.branches.values()].flatMap(({ head, fork }) => [
    head,
    ...(fork ? [fork.base, ...fork.merged.map(({ state }) => state)] : []),
  ]);
  return [...new Set([...state.checkpoints.all().map(({ epoch }) => epoch), ...ofBranches])];
}

function isAt(view: View, ino: Ino, [directory, name]: Link): boolean {
  return view.find(ino)?.links.some((link) => link[0] === directory && link[1] === name) ?? false;
}

/** For each version of an inode that has a name, a kept epoch that sees it. */
function versionsOf(store: Store, ino: Ino): View[] {
  const { inodes } = store.state;
  const seers = inodes
    .epochsOf(ino)
    .flatMap((epoch) => store.collector.roots.seerOf(inodes, epoch, ino) ?? []);
  return seers.map((epoch) => store.view(epoch)).filter((view) => view.find(ino)?.links.length);
}

async function entriesAt(
  store: Store,
  paths: ByteString[],
  known: Purge['entries'],
): Promise<Pick<Found, 'entries' | 'paths' | 'epochs'>> {
  const views = keptEpochs(store).map((epoch) => store.view(epoch));
  const entries = new Map(known.map((entry) => [entry.flat().join('/'), entry]));
  for (const view of views) {
    for (const path of paths) {
      const ino = view.resolve(path);
      const link: Link = [view.resolve(directoryOf(path)) ?? 0, path.slice(path.lastIndexOf('/') + 1)];
      if (ino !== undefined) entries.set([ino, ...link].join('/'), [ino, link]);
    }
    await breathe();
  }
  const links = new Map([...entries.values()].map(([, link]) => [link.join('/'), link]));
  const [shown, epochs] = [new Set<ByteString>(), new Set<Epoch>()];
  for (const view of views) {
    for (const link of links.values()) {
      const directory = view.find(link[0]);
      if (!directory || !entries.has([view.child(directory, link[1]), ...link].join('/'))) continue;
      shown.add(view.pathOfLink(link));
      epochs.add(view.epoch);
    }
    await breathe();
  }
  return { entries: [...entries.values()], paths: [...shown].sort(), epochs: [...epochs] };
}

/** Everything that these paths name, or have named in any checkpoint, and what is already `known`. */
export async function findToPurge(
  store: Store,
  paths: ByteString[],
  known: Purge = { entries: [], directories: [], files: [] },
): Promise<Found> {
  const found = await entriesAt(store, paths, known.entries);
  const [directories, files] = [new Set<Ino>(), new Set<Ino>()];
  const all = new Set([...found.entries.map(([ino]) => ino), ...known.directories]);
  for (const ino of all) {
    for (const view of versionsOf(store, ino)) {
      const inode = view.inode(ino);
      (isDirectory(inode) ? directories : files).add(ino);
      for (const entry of isDirectory(inode) ? view.entries(inode) : []) all.add(entry[2]);
      await breathe();
    }
  }
  for (const ino of directories) {
    const isPurged = (view: View): boolean =>
      directories.has(view.inode(ino).links[0]![0]) ||
      found.entries.some((entry) => entry[0] === ino && isAt(view, ino, entry[1]));
    const elsewhere = versionsOf(store, ino).find((view) => !isPurged(view));
    if (!elsewhere) continue;
    const path = toText(elsewhere.pathOf(ino));
    throw new EpochfsError(
      'CONFLICT',
      `a directory to be purged has also been at ${path}, and shares its history with that`,
      'name that path too, or only files',
    );
  }
  return {
    ...found,
    entries: found.entries.filter(([, link]) => !directories.has(link[0])),
    directories: [...directories],
    files: [...files],
  };
}

function removal(view: View, ino: Ino, link: Link, steps: Step[]): void {
  const inode = view.inode(ino);
  for (const [, name, child] of isDirectory(inode) ? view.entries(inode) : [])
    removal(view, child, [ino, name], steps);
  steps.push(['unlink', ino, ...link]);
}

/** The one removal that takes no checkpoint first: that would keep what is to go. */
export async function removeFromLive(live: Live, { entries }: Purge): Promise<void> {
  const { store, branch } = live;
  await settle(live);
  await live.caches.flushMappedPages();
  const steps: Step[] = [];
  for (const [ino, link] of entries) if (isAt(live.head, ino, link)) removal(live.head, ino, link, steps);
  if (steps.length === 0) return;
  const application = { session: NO_SESSION, time: store.now(), steps, travel: { redone: [], undone: [] } };
  store.commit(['apply', branch.id, store.state.counters.nextEpoch, null, application]);
  await settle(live);
}

export function chunksOf({ state: { streams } }: Store, ino: Ino): ChunkId[] {
  const length = streams.lengthOf(ino);
  return length === 0
    ? []
    : streams
        .piecesOver(ino, [[0, length]])
        .filter(isChunk)
        .map((piece) => piece[2]);
}

/** The inodes that use any of these chunks. This reads every stream, and only if some are still in use. */
export async function holdersOf(job: Job, chunks: Set<ChunkId>): Promise<Ino[]> {
  const holders: Ino[] = [];
  if (![...chunks].some((id) => job.state.chunks.find(id)?.uses)) return holders;
  for await (const inos of job.state.streams.inos()) {
    for (const ino of inos) {
      if (chunksOf(job.store, ino).some((id) => chunks.has(id))) holders.push(ino);
      await job.pace();
    }
  }
  return holders;
}

/** The paths that an inode has had. None if it is only open. */
export function pathsEverOf(store: Store, ino: Ino): ByteString[] {
  return versionsOf(store, ino).flatMap((view) => view.inode(ino).links.map((link) => view.pathOfLink(link)));
}

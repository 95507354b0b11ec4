/** Finding what a purge must remove. No collection may run meanwhile. */
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { BACKGROUND, breathe, type Requester } from '../../system/tasks.js';
import type { ChunkId } from '../data/pack.js';
import type { Removal } from '../journal/records.js';
import {
  type Epoch,
  hasLink,
  type Ino,
  isDirectory,
  type Link,
  linksMissingFrom,
  NO_INO,
  epochsKeptBy,
} from '../types.js';
import type { View } from '../view.js';
import type { Job } from './job.js';
import { Survivors } from './survivors.js';

type Context = Pick<Job, 'engine' | 'state' | 'survivors'> & { requester?: Requester };

export interface PurgeTargets extends Removal {
  /** Every path at which the entries appear. A directory above one may have been moved. */
  paths: ByteString[];
  /** The checkpoints, moments, open epochs and pinned epochs that see any of them. */
  epochs: Epoch[];
}

function keptEpochs({ state, survivors }: Context): Epoch[] {
  const ofBranches = [...state.branches.values()].flatMap(({ head, fork, redo }) => [
    head,
    ...redo.flatMap(({ applied }) => applied ?? []),
    ...epochsKeptBy(fork),
  ]);
  return [
    ...new Set([
      ...state.checkpoints.all().map(({ epoch }) => epoch),
      ...state.moments.all().map(({ epoch }) => epoch),
      ...state.epochs.all().filter((epoch) => state.epochs.boundaryAt(epoch)),
      ...ofBranches,
      ...survivors.pins.epochs(),
    ]),
  ];
}

function viewOf({ engine, requester = BACKGROUND }: Context, epoch: Epoch): View {
  return engine.treeAt(epoch).readFor(requester);
}

/** For each version of an inode that has a name, a kept epoch that sees it. */
function versionsOf(context: Context, ino: Ino): View[] {
  const { inodes } = context.state;
  const survivors = inodes
    .epochsOf(ino)
    .flatMap((epoch) => context.survivors.survivorSeeing(inodes, epoch, ino) ?? []);
  return survivors.map((epoch) => viewOf(context, epoch)).filter((view) => view.find(ino)?.links.length);
}

/** The names of these files that no checkpoint or live tree has, such as that of the draft which an editor renames. */
async function passingNames(context: Context, files: Set<Ino>): Promise<Removal['entries']> {
  const survivors = new Survivors(context.state, undefined, (epoch) => !!context.state.checkpoints.at(epoch));
  const entries: [Ino, Link][] = [];
  for (const ino of files) {
    const linksIn = (some: Context): Link[] => versionsOf(some, ino).flatMap((view) => view.inode(ino).links);
    for (const link of linksMissingFrom(linksIn({ ...context, survivors }), linksIn(context)))
      entries.push([ino, link]);
    await breathe();
  }
  return entries;
}

async function entriesAt(
  context: Context,
  paths: ByteString[],
  known: Removal['entries'],
): Promise<Pick<PurgeTargets, 'entries' | 'paths' | 'epochs'>> {
  const views = keptEpochs(context).map((epoch) => viewOf(context, epoch));
  const entries = new Map(known.map((entry) => [entry.flat().join('/'), entry]));
  for (const view of views) {
    for (const path of paths) {
      const ino = view.resolve(path);
      const slash = path.lastIndexOf('/');
      const link: Link = [view.resolve(path.slice(0, slash + 1)) ?? NO_INO, path.slice(slash + 1)];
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
  context: Context,
  paths: ByteString[],
  known: Removal = { entries: [], directories: [], files: [] },
): Promise<PurgeTargets> {
  const found = await entriesAt(context, paths, known.entries);
  const [directories, files] = [new Set<Ino>(), new Set<Ino>()];
  const all = new Set([...found.entries.map(([ino]) => ino), ...known.directories]);
  for (const ino of all) {
    for (const view of versionsOf(context, ino)) {
      const inode = view.inode(ino);
      (isDirectory(inode) ? directories : files).add(ino);
      for (const entry of isDirectory(inode) ? view.entries(inode) : []) all.add(entry.ino);
      await breathe();
    }
  }
  for (const ino of directories) {
    const isPurged = (view: View): boolean =>
      directories.has(view.inode(ino).links[0]![0]) ||
      found.entries.some((entry) => entry[0] === ino && hasLink(view.find(ino), entry[1]));
    const elsewhere = versionsOf(context, ino).find((view) => !isPurged(view));
    if (!elsewhere) continue;
    const path = toText(elsewhere.pathOf(ino));
    throw new EpochfsError(
      'CONFLICT',
      `a directory to be purged has also been at ${path}, and shares its history with that`,
      'name that path too, or only files',
    );
  }
  const passing = (await passingNames(context, files)).filter(([, link]) => !directories.has(link[0]));
  const whole = passing.length > 0 ? await entriesAt(context, [], [...found.entries, ...passing]) : found;
  return {
    ...whole,
    entries: whole.entries.filter(([, link]) => !directories.has(link[0])),
    directories: [...directories],
    files: [...files],
  };
}

/** The paths that an inode has had. None if it is only open. */
export function pathsEverOf(context: Context, ino: Ino): ByteString[] {
  return versionsOf(context, ino).flatMap((view) =>
    view.inode(ino).links.map((link) => view.pathOfLink(link)),
  );
}

/** The inodes that use any of these chunks. This reads every stream, and only if some are still in use. */
export async function holdersOf(job: Job, chunks: Set<ChunkId>): Promise<Ino[]> {
  const holders: Ino[] = [];
  if (![...chunks].some((id) => job.state.chunks.find(id)?.uses)) return holders;
  for await (const inos of job.state.streams.inos()) {
    for (const ino of inos) {
      if (job.state.streams.chunksOf(ino).some((id) => chunks.has(id))) holders.push(ino);
      await job.pace();
    }
  }
  return holders;
}

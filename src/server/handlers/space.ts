/** What the server does for gc, du and purge. */
import fs from 'node:fs';
import type { Params } from '../../api/operations/index.js';
import type { PurgeResult, Sizes } from '../../api/results/index.js';
import { freeze } from '../../history/checkpoint.js';
import { intactHandoffs, reseal } from '../../history/digest/seal.js';
import {
  chunksOf,
  findToPurge,
  type Found,
  holdersOf,
  pathsEverOf,
  removeFromLive,
} from '../../history/purge.js';
import { Usage } from '../../history/usage.js';
import type { Job } from '../../store/collect/job.js';
import { type Ino, INO_LIMIT } from '../../store/types.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { ServedWorkspace } from '../workspace.js';
import { type Call, type Handlers, pathsIn } from './call.js';
import { afterPurge } from './handoffs.js';

const MAX_NAMED = 100;

export function sizesOf({ workspace: { store, record }, mount }: Call): Sizes {
  const { counters, epochs } = store.state;
  const journal = store.journal
    .segments()
    .reduce((sum, segment) => sum + fs.statSync(store.journal.pathOf(segment)).size, 0);
  const liveBytes = epochs.bytesAt(mount.live.branch.head);
  return {
    liveBytes,
    historyBytes: Math.max(counters.referencedBytes + journal - liveBytes, 0),
    deduplicatedBytes: counters.referencedBytes - counters.uniqueBytes,
    compressedBytes: counters.uniqueBytes - counters.storedBytes,
    originalsBytes: record.phase === 'covered' ? (record.originalsBytes ?? 0) : 0,
  };
}

function describe({ store, mounts }: ServedWorkspace, { paths, files, epochs }: Found): PurgeResult {
  return {
    preview: true,
    paths: paths.map(toText),
    files: files.length,
    checkpoints: epochs.filter((epoch) => store.state.checkpoints.at(epoch)).length,
    live: mounts.filter(({ live }) => epochs.includes(live.branch.head)).map(({ path }) => path),
    freedBytes: 0,
    stillHeldBy: [],
    warnings: [],
  };
}

async function find({ store }: ServedWorkspace, paths: ByteString[]): Promise<Found> {
  const found = await store.reading(() => findToPurge(store, paths));
  if (found.entries.length > 0) return found;
  throw new EpochfsError(
    'PATH_NOT_FOUND',
    `no checkpoint has ${paths.map(toText).join(' or ')}, and nor has the live tree`,
    'if it was deleted before any checkpoint, `epochfs gc --exhaustive` removes its bytes',
  );
}

/** The control directory shows checkpoints as if they could never change. */
async function forgetInControlDirectories(
  { store, mounts }: ServedWorkspace,
  { entries, epochs, files }: Found,
): Promise<void> {
  // A file that keeps another name has one link fewer.
  const survivors = files.filter((ino) => store.state.inodes.epochsOf(ino).length > 0);
  for (const { slot } of epochs.flatMap((epoch) => store.state.checkpoints.at(epoch) ?? [])) {
    const stale = entries.map(([, [directory, name]]) => ({
      link: [slot * INO_LIMIT + directory, name] as const,
      moved: false,
    }));
    for (const { live } of mounts)
      await live.caches.invalidate(
        stale,
        [],
        [...stale.map(({ link }) => link[0]), ...survivors.map((ino) => slot * INO_LIMIT + ino)],
      );
  }
}

async function hasOriginal({ store, record }: ServedWorkspace, files: Set<Ino>): Promise<boolean> {
  const { mirrors } = store.state;
  for await (const ids of record.phase === 'covered' ? mirrors.keys() : []) {
    if (ids.some((id) => files.has(mirrors.get(id)?.[0] ?? 0))) return true;
    await breathe();
  }
  return false;
}

/** Everything is packed first, because only chunks can be recognised at other paths. */
async function purge({ workspace, collection }: Call, job: Job, paths: ByteString[]): Promise<PurgeResult> {
  const { store } = workspace;
  let [result, files, chunks] = [undefined as PurgeResult | undefined, [] as Ino[], new Set<string>()];
  const { freedBytes, warnings } = await collection.measured(async () => {
    await store.collector.collect(job, 'complete');
    const intact = await intactHandoffs(store, (await find(workspace, paths)).epochs);
    const epochs = await workspace.queue.run(async () => {
      const first = await find(workspace, paths);
      result = describe(workspace, first);
      ({ files } = first);
      chunks = new Set(files.flatMap((ino) => chunksOf(store, ino)));
      for (const { live } of workspace.mounts) await removeFromLive(live, first);
      // Writers may have added to a directory, or moved one out of it, until it was removed.
      const late = await store.reading(() => findToPurge(store, [], first));
      const both = (kind: 'directories' | 'files'): Ino[] => [...new Set([...first[kind], ...late[kind]])];
      store.commit([
        'purge',
        { entries: first.entries, directories: both('directories'), files: both('files') },
      ]);
      await Promise.all([store.journal.sync(), forgetInControlDirectories(workspace, first)]);
      return first.epochs;
    });
    await reseal(store, epochs, intact, afterPurge);
    await collection.releaseClosedFiles();
    return store.collector.collect(job, 'exhaustive');
  });
  const holders = (await holdersOf(job, chunks)).map((ino) => pathsEverOf(store, ino));
  if (holders.some((names) => names.length === 0))
    warnings.push(
      'a process still has some of these bytes open; run `epochfs gc --exhaustive` when it has closed them',
    );
  if (await hasOriginal(workspace, new Set(files)))
    warnings.push('the originals underneath the mount still have a copy, which the next unmount removes');
  return {
    ...result!,
    preview: false,
    freedBytes,
    stillHeldBy: [...new Set(holders.flat())].sort().slice(0, MAX_NAMED).map(toText),
    warnings,
  };
}

function pathsToPurge(call: Call, { paths }: Params<'purge'>): ByteString[] {
  const inside = pathsIn(call, paths)!;
  if (!inside.includes('')) return inside;
  throw new EpochfsError(
    'INVALID_PATH',
    'that is the workspace itself',
    '`epochfs unmount --forget` deletes all history',
  );
}

export const space = {
  gc: ({ collection }, { exhaustive }) => collection.collect(exhaustive ? 'exhaustive' : 'complete'),

  async du({ workspace: { store }, mount }, { depth }) {
    const { checkpoints, directories } = await Usage.measure(store, await freeze(mount.live), depth);
    const shares = store.state.checkpoints.all().map(({ name, epoch }) => {
      const { added = 0, exclusive = 0 } = checkpoints.get(epoch) ?? {};
      return { name, addedBytes: added, exclusiveBytes: exclusive };
    });
    const paths = [...directories].map(([path, { live, history }]) => ({
      path: toText(path) || '.',
      liveBytes: live,
      historyBytes: history,
    }));
    return {
      checkpoints: shares.sort((a, b) => b.exclusiveBytes - a.exclusiveBytes || b.addedBytes - a.addedBytes),
      paths: paths.sort((a, b) => b.liveBytes + b.historyBytes - a.liveBytes - a.historyBytes),
    };
  },

  async purge(call, params) {
    const { workspace } = call;
    const paths = pathsToPurge(call, params);
    // A plain directory would give the path back at the next mount.
    workspace.main.served();
    const preview = describe(workspace, await find(workspace, paths));
    return params.preview
      ? preview
      : workspace.store.collector.exclusively('exhaustive', (job) => purge(call, job, paths));
  },
} satisfies Partial<Handlers>;

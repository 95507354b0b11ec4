/** What the server does for gc, du and purge. */

import type { Params } from '../../api/operations/index.js';
import type { PurgeResult, Sizes } from '../../api/results/index.js';
import { freeze } from '../../history/checkpoint.js';
import { intactHandoffs, renewDigests } from '../../history/digest/handoffs.js';
import { Candidates } from '../../history/exclusions/candidates.js';
import { Excluded } from '../../history/exclusions/excluded.js';
import { timeOf } from '../../history/moments/resolve.js';
import { bytesIn } from '../../history/moments/thinning.js';
import { nearestPath } from '../../history/nearest-path.js';
import { invalidatePurged, removeFromLive } from '../../history/purge.js';
import { hasLink, type Purge, type PurgeTargets } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { suggesting } from '../../system/nearest.js';
import { isSessionTag } from '../../system/tags.js';
import type { ServedWorkspace } from '../workspace.js';
import { type Call, type Handlers, pathsIn } from './call.js';
import { afterPurge } from './handoffs.js';
import { requirePerson } from './permissions.js';
import { remotesHolding } from './remotes.js';

const MAX_NAMED = 100;

export function sizesOf({ workspace: { store, record, follower }, mount }: Call): Sizes {
  return {
    ...store.upkeep.sizesAt(mount.live.branch.head),
    originalsBytes: record.phase === 'covered' ? (follower.bytes ?? record.originalsBytes ?? 0) : 0,
  };
}

/** The live trees are asked themselves, since a moment may have sealed the open epochs that the search saw. */
function describe(
  { store, mounts }: ServedWorkspace,
  { paths, files, epochs, entries }: PurgeTargets,
): PurgeResult {
  return {
    preview: true,
    paths: paths.map(toText),
    files: files.length,
    checkpoints: epochs.filter((epoch) => store.checkpoints.at(epoch)).length,
    live: mounts
      .filter(({ live }) => entries.some(([ino, link]) => hasLink(live.head.find(ino), link)))
      .map(({ path }) => path),
    freedBytes: 0,
    stillHeldBy: [],
    remotes: [],
    warnings: [],
  };
}

function requireSome({ main }: ServedWorkspace, targets: PurgeTargets, paths: ByteString[]): PurgeTargets {
  if (targets.entries.length > 0) return targets;
  const meant = nearestPath(paths[0]!, [main.live.head]);
  throw new EpochfsError(
    'PATH_NOT_FOUND',
    `no checkpoint or moment has ${paths.map(toText).join(' or ')}, and nor has the live tree`,
    meant === undefined
      ? 'if it was deleted before any of them, `epochfs gc --exhaustive` removes its bytes'
      : suggesting(meant, "that path starts at the workspace's root; nothing was purged"),
  );
}

/** Takes the paths out of the live trees and of history. It is described first, while the live trees still have them. */
async function erase(
  { workspace, requester }: Call,
  purge: Purge,
  paths: ByteString[],
): Promise<[PurgeTargets, PurgeResult]> {
  const targets = requireSome(workspace, await purge.find(paths), paths);
  const described = describe(workspace, targets);
  requester.commit();
  for (const { live } of workspace.mounts) await removeFromLive(live, targets);
  await purge.erase(targets);
  await Promise.all([
    workspace.store.sync(),
    ...workspace.mounts.map(({ live }) => invalidatePurged(live, targets)),
  ]);
  return [targets, described];
}

async function runPurge(call: Call, purge: Purge, paths: ByteString[]): Promise<PurgeResult> {
  const { workspace, collection, requester } = call;
  const { store } = workspace;
  let targets!: PurgeTargets, result!: PurgeResult;
  const { freedBytes, warnings } = await collection.measured(async () => {
    await purge.prepare();
    const intact = await intactHandoffs(store, (await purge.find(paths)).epochs, requester);
    [targets, result] = await workspace.queue.run(
      () => workspace.follower.around(() => erase(call, purge, paths)),
      requester,
    );
    await renewDigests(store, targets.epochs, intact, afterPurge);
    await collection.releaseClosedFiles();
    return purge.collect();
  });
  const holders = await purge.holders();
  if (holders.some((names) => names.length === 0))
    warnings.push(
      'a process still has some of these bytes open; run `epochfs gc --exhaustive` when it has closed them',
    );
  warnings.push(...(await workspace.follower.remainsOf(targets)));
  return {
    ...result,
    preview: false,
    freedBytes,
    stillHeldBy: [...new Set(holders.flat())].sort().slice(0, MAX_NAMED).map(toText),
    remotes: await remotesHolding(workspace, [...paths, ...targets.paths]),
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
  gc({ collection, requester, tag }, { exhaustive }) {
    // It is how a person gets rid of bytes that no checkpoint has. An agent cannot destroy history.
    if (exhaustive && !isSessionTag(tag)) collection.moments.deleteAll();
    return collection.collect(exhaustive ? 'exhaustive' : 'complete', requester);
  },

  async du({ workspace: { store }, collection, mount, reader }, { depth }) {
    // The sizes name paths of all history, so this is refused in a fork that hides some.
    if (reader.floor !== undefined) reader.pin(store.epochs.parentOf(reader.floor));
    const present = reader.view(await freeze(mount.live, reader));
    const candidates = new Candidates(present, mount.path, Excluded.of(store));
    const { checkpoints, directories } = await store.upkeep.measureUsage(present, depth, (path, bytes) =>
      candidates.add(path, bytes),
    );
    const held = await collection.moments.measure(({ view, ino, bytes }) =>
      candidates.add(view.pathOf(ino), bytes),
    );
    const [earliest] = store.moments.all();
    const shares = store.checkpoints.all().map(({ name, epoch }) => {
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
      moments: {
        count: store.moments.count,
        bytes: bytesIn(held),
        budgetBytes: Math.floor(collection.moments.budget),
        earliest: earliest ? new Date(timeOf(earliest)).toISOString() : null,
      },
      candidates: candidates.largest(),
    };
  },

  async purge(call, params) {
    const { workspace, requester } = call;
    requirePerson(call, 'purge the history');
    const paths = pathsToPurge(call, params);
    // A plain directory would give the path back at the next mount.
    workspace.main.served();
    const { upkeep } = workspace.store;
    const preview = describe(
      workspace,
      requireSome(workspace, await upkeep.previewPurge(paths, requester), paths),
    );
    return params.preview ? preview : upkeep.purge((purge) => runPurge(call, purge, paths), requester);
  },
} satisfies Partial<Handlers>;

/** Rewrites the packs that hold unused chunks, and joins small ones. A pack itself never changes. */
import fs from 'node:fs';
import { codeOf } from '../../system/errors.js';
import type { PackId } from '../data/chunks.js';
import { packWorker } from '../data/pack-thread.js';
import type { Listing } from '../data/pack.js';
import { damaged } from '../errors.js';
import type { Pack } from '../index/layout.js';
import { type Job, sparingDamage } from './job.js';
import { register, roomFor } from './packing.js';

/** A full pack of tiny files is larger than this. Joining those would take much memory, and gain nothing. */
const SMALL_BYTES = 128 << 10;
const SMALL_PACKS = 16;

function chosen(packs: [PackId, Pack][], tolerance: number): [PackId, Pack][] {
  const small = packs.filter(([, { used }]) => used < SMALL_BYTES);
  const wasteful = packs.filter(([, { held, used }]) => used === 0 || held - used > held * tolerance);
  // The emptiest first: they need the least room, and make room for the others.
  return [...new Set([...wasteful, ...(small.length >= SMALL_PACKS ? small : [])])].sort(
    (a, b) => a[1].used - b[1].used,
  );
}

/** If a pack's table of contents is damaged or gone, the index says the same, though slowly. */
async function listingsOf(job: Job, pack: PackId): Promise<Listing[]> {
  const { chunks } = job.state;
  try {
    return await packWorker.call('list', chunks.pathOf(pack));
  } catch (error) {
    if (codeOf(error) !== 'STORE_DAMAGED') throw error;
  }
  const listings: Listing[] = [];
  for await (const ids of chunks.ids()) {
    for (const id of ids) {
      const { pack: home, offset, stored, length, codec, checksum } = chunks.get(id);
      if (home === pack) listings.push([id, offset, stored, length, codec, checksum]);
      await job.pace();
    }
  }
  return listings;
}

/** Forgets a pack's unused chunks, and returns the others. */
async function usedChunks(job: Job, pack: PackId): Promise<Listing[]> {
  const { chunks } = job.state;
  const used: Listing[] = [];
  for (const listing of await listingsOf(job, pack)) {
    await job.pace();
    const chunk = chunks.find(listing[0]);
    if (chunk?.pack === pack && chunk.uses > 0) used.push(listing);
    else if (chunk?.pack === pack) chunks.forget(listing[0]);
  }
  if (used.length > 0 && !fs.existsSync(chunks.pathOf(pack)))
    throw damaged(`${chunks.pathOf(pack)} is missing`);
  return used;
}

async function rewrite(job: Job, packs: PackId[]): Promise<void> {
  const { chunks } = job.state;
  const [sources, listed] = [[] as [string, Listing][], [] as PackId[]];
  for (const pack of packs) {
    const used = await sparingDamage(job, () => usedChunks(job, pack));
    for (const listing of used ?? []) sources.push([chunks.pathOf(pack), listing]);
    if (used) listed.push(pack);
  }
  const directory =
    sources.length > 0 &&
    roomFor(
      job,
      sources.reduce((sum, [, listing]) => sum + listing[2], 0),
    );
  if (directory) await register(job, await packWorker.call('copy', directory, sources));
  for (const pack of listed) if (chunks.packs.get(pack)?.used === 0) chunks.packs.delete(pack);
  await job.makeRoom();
}

/** A pack stays as it is if at most the share `tolerance` of it is unused. */
export async function compactPacks(job: Job, tolerance: number): Promise<void> {
  let [group, bytes] = [[] as PackId[], 0];
  for (const [pack, { used }] of chosen(await job.state.chunks.packs.all(), tolerance)) {
    // Those that are wholly unused go alone, so that they need no room.
    if (group.length > 0 && (bytes + used > job.engine.space.fileBytes || (bytes === 0 && used > 0))) {
      await rewrite(job, group);
      [group, bytes] = [[], 0];
    }
    group.push(pack);
    bytes += used;
  }
  if (group.length > 0) await rewrite(job, group);
}

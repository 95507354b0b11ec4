/** Rewrites the packs that hold unused chunks, and joins small ones. A pack itself never changes. */
import fs from 'node:fs';
import { tolerating } from '../../system/errors.js';
import type { Pack } from '../layout.js';
import type { PackId } from '../packs/chunks.js';
import type { Listing } from '../packs/format.js';
import { type Job, sparingDamage } from './job.js';
import { nextPackPath, packWorker, register } from './packing.js';

const TARGET_BYTES = 32 << 20;
const SMALL_BYTES = 2 << 20;
const SMALL_PACKS = 16;

function chosen(packs: [PackId, Pack][], tolerance: number): [PackId, Pack][] {
  const small = packs.filter(([, { used }]) => used < SMALL_BYTES);
  const wasteful = packs.filter(([, { held, used }]) => used === 0 || held - used > held * tolerance);
  // The emptiest first: they need the least room, and make room for the others.
  return [...new Set([...wasteful, ...(small.length >= SMALL_PACKS ? small : [])])].sort(
    (a, b) => a[1].used - b[1].used,
  );
}

/** Forgets a pack's unused chunks, and returns the others. */
async function usedChunks(job: Job, pack: PackId): Promise<Listing[]> {
  const { chunks } = job.state;
  const path = chunks.pathOf(pack);
  // A crash may have come between removing the file and removing its record.
  if (chunks.packs.get(pack)?.used === 0 && !fs.existsSync(path)) return [];
  const used: Listing[] = [];
  for (const listing of await packWorker.call('list', path)) {
    await job.pace();
    const chunk = chunks.find(listing[0]);
    if (chunk?.pack === pack && chunk.uses > 0) used.push(listing);
    else if (chunk?.pack === pack) chunks.forget(listing[0]);
  }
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
  const path =
    sources.length > 0 &&
    nextPackPath(
      job,
      sources.reduce((sum, [, listing]) => sum + listing[2], 0),
    );
  if (path) await register(job, await packWorker.call('copy', path, sources));
  await job.store.flusher.flush();
  for (const pack of listed.filter((pack) => chunks.packs.get(pack)?.used === 0)) {
    chunks.files.close(pack);
    fs.rmSync(chunks.pathOf(pack), { force: true });
    chunks.packs.delete(pack);
  }
}

/** What a crash left between writing a pack and recording it. */
function removeUnrecorded({ state: { chunks, counters } }: Job): void {
  for (const name of tolerating(['ENOENT'], () => fs.readdirSync(chunks.directory)) ?? []) {
    if (/^[0-9a-f]{10}\.pack$/.test(name) && parseInt(name, 16) >= counters.nextPack)
      fs.rmSync(chunks.pathOf(parseInt(name, 16)));
  }
}

/** A pack stays as it is if at most the share `tolerance` of it is unused. */
export async function compactPacks(job: Job, tolerance: number): Promise<void> {
  removeUnrecorded(job);
  let [group, bytes] = [[] as PackId[], 0];
  for (const [pack, { used }] of chosen(await job.state.chunks.packs.all(), tolerance)) {
    // Those that are wholly unused go alone, so that they need no room.
    if (group.length > 0 && (bytes + used > TARGET_BYTES || (bytes === 0 && used > 0))) {
      await rewrite(job, group);
      [group, bytes] = [[], 0];
    }
    group.push(pack);
    bytes += used;
  }
  if (group.length > 0) await rewrite(job, group);
}

/** Rewrites the records of an index that can be derived from its others. No store may have it open. */
import type { Database } from '../index/database.js';
import { firstOf, layouts, newHistory, secondOf, type VersionedLayout } from '../index/layout.js';
import { type Epoch, MAIN } from '../types.js';
import { ifReadable } from './reading.js';

/** A version that a history lists stays listed though it is gone: reading it must fail, not give an older one. */
async function relist<Id extends number, T>(
  database: Database,
  layout: VersionedLayout<Id, T>,
): Promise<number> {
  const [histories, spills] = [database.table(layout.histories), database.table(layout.spills)];
  const listed = (id: Id): Epoch[] => {
    const history = ifReadable(() => histories.get(id));
    return [...((history?.spilled && ifReadable(() => spills.get(id))) || []), ...(history?.recent ?? [])];
  };
  const relisted = new Map<Id, Set<Epoch>>();
  for await (const keys of database.table(layout.versions).keys()) {
    for (const key of keys) {
      const [epoch, id] = [firstOf<Epoch>(key), secondOf<Id>(key)];
      if (!relisted.has(id) && !listed(id).includes(epoch)) relisted.set(id, new Set(listed(id)));
      relisted.get(id)?.add(epoch);
    }
  }
  for (const [id, epochs] of relisted) {
    histories.put(
      id,
      newHistory(
        [...epochs].sort((a, b) => a - b),
        false,
      ),
    );
    spills.delete(id);
  }
  return relisted.size;
}

/** Only an unreadable record is dropped, and only one without which no file reads differently. */
async function replaceUnreadable(database: Database): Promise<string[]> {
  const { mirrors, losses, details, checkpoints, counters } = layouts;
  const done: string[] = [];
  const tallies = database.table(counters);
  for await (const key of database.damagedKeys()) {
    const [prefix, rest, epoch] = [key[0], key.slice(1), firstOf<Epoch>(key.slice(1))];
    const tally = ifReadable(() => tallies.get(''));
    if (prefix === mirrors.prefix) database.table(mirrors).delete(rest);
    else if (prefix === losses.prefix) database.table(losses).delete(rest);
    else if (prefix === details.prefix) database.table(details).delete(epoch);
    else if (prefix === checkpoints.prefix && tally) {
      const [name, slot, createdAt] = [`recovered-${epoch}`, tally.nextSlot++, Date.now()];
      const checkpoint = {
        name,
        epoch,
        branch: MAIN,
        slot,
        kind: 'named',
        pinned: false,
        createdAt,
      } as const;
      database.table(checkpoints).put(epoch, checkpoint);
      tallies.put('', tally);
      done.push(`a checkpoint whose name was unreadable is now called ${name}`);
      continue;
    } else continue;
    done.push(`dropped the unreadable index record ${key}, which no file depends on`);
  }
  return done;
}

export async function deriveRecords(database: Database): Promise<string[]> {
  const relisted = (await relist(database, layouts.inodes)) + (await relist(database, layouts.pages));
  const done = await replaceUnreadable(database);
  await database.flush(Promise.resolve());
  return relisted > 0 ? [`rebuilt the history of ${relisted} of the index's records`, ...done] : done;
}

/** Makes an index from a manifest and the journal after it, or from the whole journal. Both are only read. */
import fs from 'node:fs';
import { join } from 'node:path';
import { syncPath } from '../../system/durable.js';
import { codeOf, tolerating } from '../../system/errors.js';
import { KEPT_INDEX_PREFIX } from '../format.js';
import { Database } from '../index/database.js';
import type { Journal } from '../journal/journal.js';
import { recover } from '../journal/recovery.js';
import { type Manifest, manifestsIn, readHeads } from '../manifest/heads.js';
import { readLayer } from '../manifest/layers.js';
import { replay } from '../tree/apply.js';
import { State } from '../tree/state.js';
import { MAIN, NO_INO } from '../types.js';

const BATCH_RECORDS = 20_000;

/** Until a segment has been removed, the journal describes everything. */
export function isWhole(directory: string, journal: Journal): boolean {
  const segments = journal.segments();
  const packs = tolerating(['ENOENT'], () => fs.readdirSync(join(directory, 'packs'))) ?? [];
  return segments[0] === 1 && (segments.at(-1) === segments.length || packs.length === 0);
}

/** Replays the journal from where the index ends. */
async function catchUp(database: Database, journal: Journal): Promise<State> {
  const state = new State(database, journal);
  await state.load();
  const start = state.counters.position;
  if (!journal.reaches(start))
    state.recordLoss(start, {
      ino: NO_INO,
      epoch: state.branch(MAIN).head,
      reason: 'a part of the journal is missing',
    });
  const records = recover(journal, start);
  let next = records.next();
  for (; !next.done; next = records.next()) {
    replay(state, next.value);
    if (database.dirtyCount > BATCH_RECORDS) await database.flush(Promise.resolve());
  }
  state.cover(next.value);
  await database.flush(Promise.resolve());
  return state;
}

export function keptIndexPath(directory: string): string {
  return join(directory, KEPT_INDEX_PREFIX + new Date().toISOString().replace(/[-:Z]/g, ''));
}

export function keptNotice(path: string): string {
  return `kept the index as it was in ${path}; delete that when all is well, and collection goes on`;
}

/** A new index, beside the one in use. */
export class Draft {
  private constructor(
    private readonly directory: string,
    /** Where the journal ends. */
    readonly position: number,
    readonly losses: number,
  ) {}

  /** Undefined if nothing describes the store. An earlier manifest counts while the journal still goes back to it. */
  static async of(directory: string, journal: Journal): Promise<Draft | undefined> {
    const heads = readHeads(manifestsIn(directory));
    const manifests = heads.filter(({ position }, at) => at === 0 || journal.reaches(position));
    for (const manifest of [...manifests, ...(isWhole(directory, journal) ? [undefined] : [])]) {
      try {
        return await Draft.#from(directory, journal, manifest, (heads[0]?.batch ?? 0) + 1);
      } catch (error) {
        Draft.discard(directory);
        if (codeOf(error) !== 'STORE_DAMAGED') throw error;
      }
    }
    return undefined;
  }

  static discard(directory: string): void {
    fs.rmSync(join(directory, 'index.new'), { recursive: true, force: true });
  }

  static async #from(
    directory: string,
    journal: Journal,
    manifest: Manifest | undefined,
    batch: number,
  ): Promise<Draft> {
    Draft.discard(directory);
    const database = await Database.open(join(directory, 'index.new'), true);
    try {
      for (const layer of manifest?.layers ?? [])
        await database.load(readLayer(manifestsIn(directory), layer));
      await database.renumber(batch);
      database.changed.take(undefined);
      if (manifest) database.changed.countFrom(manifest.batch);
      const { counters, losses } = await catchUp(database, journal);
      await database.saveChangedKeys();
      return new Draft(directory, counters.position, losses.size);
    } finally {
      await database.close();
    }
  }

  /** The old index is worth keeping if it may hold what the journal has lost. Returns what is left to say. */
  adopt(keepsOld: boolean): string[] {
    const [index, draft, kept] = [
      join(this.directory, 'index'),
      join(this.directory, 'index.new'),
      keptIndexPath(this.directory),
    ];
    const isKept = keepsOld && fs.existsSync(index);
    syncPath(draft);
    // Without this file, what a crash leaves of the old index is never taken for a whole one.
    if (!isKept) fs.rmSync(join(index, 'CURRENT'), { force: true });
    if (isKept) fs.renameSync(index, kept);
    else fs.rmSync(index, { recursive: true, force: true });
    fs.renameSync(draft, index);
    syncPath(this.directory);
    return isKept ? [keptNotice(kept)] : [];
  }
}

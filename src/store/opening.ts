/** Opens a store's index: it makes a new one, migrates an old one, and rebuilds one that cannot be trusted. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { syncPath } from '../system/durable.js';
import { codeOf, EpochfsError, isOutOfSpace, messageOf } from '../system/errors.js';
import { packPath } from './data/chunks.js';
import { damaged } from './errors.js';
import { FORMAT_VERSION, readFormat, writeFormat } from './format.js';
import { Draft, isWhole } from './fsck/rebuild.js';
import { Database } from './index/database.js';
import { layouts } from './index/layout.js';
import { Journal } from './journal/journal.js';
import { manifestsIn, readHeads } from './manifest/heads.js';
import { Space } from './space.js';

export interface Opened {
  database: Database;
  salt: number;
  /** What had to be repaired, in words. */
  repairs: string[];
}

/** Opening writes a table, so it may need the reserve. */
async function withReserve<T>(directory: string, write: () => Promise<T> | T): Promise<T> {
  try {
    return await write();
  } catch (error) {
    const space = new Space(directory);
    if (!isOutOfSpace(error) || !(space.releaseReserve() || space.releaseReserve(0))) throw error;
    return withReserve(directory, write);
  }
}

async function create(directory: string): Promise<Opened> {
  const [path, journal] = [join(directory, 'index'), join(directory, 'journal')];
  if (fs.readdirSync(journal).length > 0 || fs.existsSync(manifestsIn(directory)))
    throw new EpochfsError(
      'STORE_DAMAGED',
      `${directory} has a history but no format.json`,
      'run `epochfs fsck --repair`',
    );
  // A store that has no format yet holds nothing.
  fs.rmSync(path, { recursive: true, force: true });
  const database = await Database.open(path, true);
  try {
    await database.renumber(1);
    for (const made of [path, directory, dirname(directory)]) syncPath(made);
    return { database, salt: writeFormat(directory).salt, repairs: [] };
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** A copy that was made while the store was in use may have an index that is newer than its packs. */
function requirePacksFrom(directory: string, database: Database, first: number): void {
  const [packs, next] = [
    database.table(layouts.packs),
    database.table(layouts.counters).get('')?.nextPack ?? 0,
  ];
  for (let id = first; id < next; id++) {
    const pack = packs.get(id);
    if (pack && !fs.existsSync(packPath(join(directory, 'packs'), id, pack)))
      throw damaged('the index names a pack that is missing');
  }
}

/** LevelDB drops a damaged part of its log in silence, and goes on with the rest. */
async function openTrusted(directory: string, isNumbered: boolean, firstPack: number): Promise<Database> {
  const [path, [manifest]] = [join(directory, 'index'), readHeads(manifestsIn(directory))];
  if (!fs.existsSync(join(path, 'CURRENT'))) throw damaged('the index is missing');
  const database = await Database.open(path, false);
  try {
    // LevelDB does not sync the directory after it has named its new log there.
    syncPath(path);
    if (!isNumbered) await database.renumber((manifest?.batch ?? 0) + 1);
    else if (database.batch === undefined) throw damaged('the index has lost some of its batches');
    else if (database.batch < (manifest?.batch ?? 0))
      throw damaged('the index is older than the latest manifest');
    requirePacksFrom(directory, database, firstPack);
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** A rebuild does without the packs from this number on. */
function firstSparePack(directory: string, journal: Journal): number {
  return readHeads(manifestsIn(directory))[0]?.nextPack ?? (isWhole(directory, journal) ? 0 : Infinity);
}

/** Undefined if nothing describes the store. */
async function rebuild(directory: string, journal: Journal, cause: unknown): Promise<string[] | undefined> {
  const draft = await Draft.of(directory, journal);
  return draft && [`${messageOf(cause)}, so it was rebuilt`, ...draft.adopt(draft.losses > 0)];
}

function withoutManifest(error: unknown): never {
  if (codeOf(error) !== 'STORE_DAMAGED') throw error;
  throw new EpochfsError(
    'STORE_DAMAGED',
    `${messageOf(error)}, and no whole manifest is left`,
    'run `epochfs fsck --repair`',
  );
}

/** The caller holds the store's lock. */
export async function openIndex(directory: string): Promise<Opened> {
  fs.mkdirSync(join(directory, 'journal'), { recursive: true, mode: 0o700 });
  const format = readFormat(directory);
  if (!format) return withReserve(directory, () => create(directory));
  const [{ salt, version }, repairs] = [format, [] as string[]];
  const journal = new Journal(join(directory, 'journal'), salt);
  const open = (firstPack = firstSparePack(directory, journal)): Promise<Database> =>
    withReserve(directory, () => openTrusted(directory, version > 1, firstPack));
  const database = await open().catch(async (error: unknown) => {
    if (codeOf(error) !== 'STORE_DAMAGED') throw error;
    const done = await withReserve(directory, () => rebuild(directory, journal, error));
    // An index that only lacks a pack is then the best that there is.
    if (!done) return open(Infinity).catch(withoutManifest);
    repairs.push(...done);
    return open();
  });
  try {
    if (version < FORMAT_VERSION) await withReserve(directory, () => writeFormat(directory, salt));
    return { database, salt, repairs };
  } catch (error) {
    await database.close();
    throw error;
  }
}

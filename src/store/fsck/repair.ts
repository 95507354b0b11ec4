/** The repairs that need the store closed, and that opening does not make by itself. */
import fs from 'node:fs';
import { join } from 'node:path';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { unlessDamaged } from '../errors.js';
import { readFormat, writeFormat } from '../format.js';
import { Database } from '../index/database.js';
import { layouts } from '../index/layout.js';
import { Journal } from '../journal/journal.js';
import { lockStore } from '../lock.js';
import { manifestsIn, readHeads } from '../manifest/heads.js';
import { deriveRecords } from './derive.js';
import { ifReadable } from './reading.js';
import { Draft, keptIndexPath, keptNotice } from './rebuild.js';
import { saltOf } from './salt.js';

function beyondRepair(cause: string): EpochfsError {
  return new EpochfsError(
    'STORE_DAMAGED',
    cause,
    "`epochfs unmount` gives the files as they last were; or restore the workspace's folder from a backup",
  );
}

function saltFor(directory: string, done: string[]): number {
  const format = tolerating(['STORE_DAMAGED'], () => readFormat(directory));
  if (format) return format.salt;
  const salt =
    readHeads(manifestsIn(directory))[0]?.salt ?? saltOf(new Journal(join(directory, 'journal'), 0));
  if (salt === undefined)
    throw beyondRepair('format.json is damaged, and the journal does not tell its salt');
  done.push('wrote format.json afresh');
  return writeFormat(directory, salt).salt;
}

function positionOf(database: Database | undefined): number | undefined {
  return ifReadable(() => database?.table(layouts.counters).get('')?.position);
}

/** The last resort, since what LevelDB cannot read is then missing, and an older record may show instead. */
async function salvage(directory: string, done: string[]): Promise<Database | undefined> {
  const [index, kept] = [join(directory, 'index'), keptIndexPath(directory)];
  const names = tolerating(['ENOENT'], () => fs.readdirSync(index)) ?? [];
  if (!names.some((name) => /\.(ldb|log)$/.test(name))) return undefined;
  fs.cpSync(index, kept, { recursive: true });
  done.push(keptNotice(kept), "ran LevelDB's repair on the index's files");
  return unlessDamaged(Database.salvage(index));
}

async function repairIndex(directory: string, done: string[]): Promise<void> {
  const draft = await Draft.of(directory, new Journal(join(directory, 'journal'), saltFor(directory, done)));
  let old = await unlessDamaged(Database.open(join(directory, 'index'), false));
  try {
    const position = old?.batch && positionOf(old);
    const isWhole = draft?.losses === 0 && draft.position >= (position ?? 0);
    // An index that has all its batches stays if it has changes that the journal has lost.
    if (draft && (isWhole || !position)) {
      await old?.close();
      return void done.push('rebuilt the index', ...draft.adopt(!isWhole));
    }
    if (!position) {
      await old?.close();
      old = await salvage(directory, done);
    }
    // An index that does not know its place in the journal must not open, or all of that would be replayed.
    if (!old || positionOf(old) === undefined)
      throw beyondRepair('the index is beyond repair, and no whole manifest is left');
    await old.renumber(Math.max(old.batch ?? 0, readHeads(manifestsIn(directory))[0]?.batch ?? 0) + 1);
    done.push(...(await deriveRecords(old)));
  } finally {
    await old?.close();
    Draft.discard(directory);
  }
}

/** Makes a store open again, with the best index that can be had. Returns what it did. */
export async function repairStore(directory: string): Promise<string[]> {
  const [unlock, done] = [lockStore(directory), [] as string[]];
  await repairIndex(directory, done).finally(unlock);
  return done;
}

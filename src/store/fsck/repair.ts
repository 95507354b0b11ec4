/** The repairs that need the store closed. An index that is replaced is kept beside its successor. */
import fs from 'node:fs';
import { join } from 'node:path';
import { syncPath } from '../../system/durable.js';
import { codeOf, EpochfsError, tolerating } from '../../system/errors.js';
import { silentLog } from '../../system/log.js';
import { Engine } from '../engine.js';
import { createFormat, KEPT_INDEX_PREFIX, readFormat } from '../format.js';
import { Database } from '../index/database.js';
import { layouts } from '../index/layout.js';
import { Journal } from '../journal/journal.js';
import { checkStore } from './check.js';
import { deriveRecords } from './derive.js';
import { ifReadable } from './reading.js';
import { rebuildIndex, type Rebuilt } from './rebuild.js';
import { saltOf } from './salt.js';

function unlessDamaged<T>(action: Promise<T>): Promise<T | undefined> {
  return action.catch((error: unknown) => {
    if (codeOf(error) === 'STORE_DAMAGED') return undefined;
    throw error;
  });
}

/** The index, if LevelDB can open it and read all its files. */
async function openWhole(path: string): Promise<Database | undefined> {
  const database = await unlessDamaged(Database.open(path, false));
  const readAll = async (keys: AsyncIterator<string>): Promise<true> => {
    while (!(await keys.next()).done);
    return true;
  };
  if (database && (await unlessDamaged(readAll(database.damagedKeys())))) return database;
  await database?.close();
  return undefined;
}

class Repair {
  readonly done: string[] = [];
  readonly #index: string;
  readonly #draft: string;
  readonly #kept: string;

  constructor(private readonly directory: string) {
    this.#index = join(directory, 'index');
    this.#draft = join(directory, 'index.new');
    this.#kept = join(directory, KEPT_INDEX_PREFIX + new Date().toISOString().replace(/[-:Z]/g, ''));
  }

  async run(): Promise<void> {
    const journal = new Journal(join(this.directory, 'journal'), this.#salt());
    const old = (await openWhole(this.#index)) ?? (await this.#repairFiles());
    const position = old && ifReadable(() => old.table(layouts.counters).get('')?.position);
    let rebuilt: Rebuilt | undefined;
    try {
      fs.rmSync(this.#draft, { recursive: true, force: true });
      if (this.#canReplay(journal)) rebuilt = await rebuildIndex(this.#draft, journal, old);
      const whole = rebuilt?.losses === 0 && rebuilt.position >= (position ?? 0);
      if (!whole && old && position !== undefined) this.done.push(...(await deriveRecords(old)));
      await old?.close();
      if (whole) return this.#adoptDraft();
      if (rebuilt && (position === undefined || (await this.#isWorseThan(rebuilt, position))))
        this.#adoptDraft();
      else if (position === undefined) this.#giveUp();
      await this.#sparePacks();
    } finally {
      await old?.close();
      fs.rmSync(this.#draft, { recursive: true, force: true });
    }
  }

  #salt(): number {
    const format = tolerating(['STORE_DAMAGED'], () => readFormat(this.directory));
    if (format) return format.salt;
    const salt = saltOf(new Journal(join(this.directory, 'journal'), 0));
    if (salt === undefined)
      throw beyondRepair('format.json is damaged, and the journal does not tell its salt');
    this.done.push('wrote format.json afresh');
    return createFormat(this.directory, salt).salt;
  }

  async #repairFiles(): Promise<Database | undefined> {
    const names = tolerating(['ENOENT'], () => fs.readdirSync(this.#index)) ?? [];
    if (!names.some((name) => /\.(ldb|log)$/.test(name))) return undefined;
    this.#keepCopy();
    await unlessDamaged(Database.repair(this.#index));
    this.done.push("ran LevelDB's repair on the index's files");
    return openWhole(this.#index);
  }

  #packs(): number[] {
    const names = tolerating(['ENOENT'], () => fs.readdirSync(join(this.directory, 'packs'))) ?? [];
    return names.filter((name) => name.endsWith('.pack')).map((name) => parseInt(name, 16));
  }

  /** A segment that is missing may have been packed, and only the index says where its data went. */
  #canReplay(journal: Journal): boolean {
    const segments = journal.segments();
    return segments[0] === 1 && (segments.at(-1) === segments.length || this.#packs().length === 0);
  }

  /** Collection removes the packs whose numbers the index has yet to give out. */
  async #sparePacks(): Promise<void> {
    const database = await Database.open(this.#index, false);
    try {
      const table = database.table(layouts.counters);
      const counters = table.get('')!;
      table.put('', {
        ...counters,
        nextPack: this.#packs().reduce((next, pack) => Math.max(next, pack + 1), counters.nextPack),
      });
      await database.flush(Promise.resolve());
    } finally {
      await database.close();
    }
  }

  /** The index has changes that the journal has lost, so it stays unless whole files of it were damaged. */
  async #isWorseThan(rebuilt: Rebuilt, position: number): Promise<boolean> {
    const engine = await unlessDamaged(Engine.open(this.directory, silentLog));
    if (!engine) return true;
    const { problems } = await checkStore(engine).finally(() => engine.close());
    return rebuilt.position >= position && problems.length > rebuilt.losses && this.#hasCopy();
  }

  #adoptDraft(): void {
    if (this.#hasCopy()) fs.rmSync(this.#index, { recursive: true });
    else if (fs.existsSync(this.#index)) this.#keep(() => fs.renameSync(this.#index, this.#kept));
    fs.renameSync(this.#draft, this.#index);
    syncPath(this.directory);
    this.done.push('rebuilt the index from the journal');
  }

  /** An index that does not know its place in the journal must not open, or all of it would be replayed. */
  #giveUp(): never {
    if (this.#hasCopy()) fs.rmSync(this.#index, { recursive: true });
    else if (fs.existsSync(this.#index)) fs.renameSync(this.#index, this.#kept);
    throw beyondRepair('the index is beyond repair, and the journal no longer goes back to its start');
  }

  #hasCopy(): boolean {
    return fs.existsSync(this.#kept);
  }

  #keepCopy(): void {
    this.#keep(() => fs.cpSync(this.#index, this.#kept, { recursive: true }));
  }

  #keep(action: () => void): void {
    action();
    this.done.push(
      `kept the index as it was in ${this.#kept}; delete that when all is well, and collection goes on`,
    );
  }
}

function beyondRepair(cause: string): EpochfsError {
  return new EpochfsError('STORE_DAMAGED', cause, "restore the workspace's folder from a backup");
}

/** Makes a store open again, with the best index that can be had. Returns what it did. */
export async function repairStore(directory: string): Promise<string[]> {
  const repair = new Repair(directory);
  await repair.run();
  return repair.done;
}

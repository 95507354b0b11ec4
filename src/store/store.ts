import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { syncPath } from '../system/durable.js';
import { codeOf, EpochfsError, FsError, isOutOfSpace } from '../system/errors.js';
import type { Log } from '../system/log.js';
import { Collector } from './collect/collector.js';
import { Database } from './database.js';
import { Flusher } from './flusher.js';
import { createFormat, readFormat } from './format.js';
import { Journal } from './journal.js';
import { encodeRecord, type JournalRecord, type Step } from './records.js';
import { recover, type Recovered, replay } from './recovery.js';
import { Space } from './space.js';
import { State } from './state.js';
import { type Branch, type Epoch, type Ino, INO_LIMIT, type SessionNumber, type Time } from './types.js';
import { View } from './view.js';

/** Who makes an edit. `request` is the kernel's id for it, or 0. */
export interface Origin {
  session: SessionNumber;
  request: number;
}

export const NO_ORIGIN: Origin = { session: 0, request: 0 };
/** About what a step adds to the journal and the index. */
const STEP_BYTES = 256;
/** Steps that a full disk does not refuse, since they are how space is freed. */
const FREEING_STEPS = new Set<Step[0]>(['unlink', 'resize', 'punch', 'adopt', 'release', 'attributes']);

/** A workspace's history. Only one process has it open at a time. */
export class Store {
  readonly state: State;
  readonly space: Space;
  readonly flusher: Flusher;
  /** Each is told of every record, just after it has been applied. */
  readonly observers = new Set<(record: JournalRecord) => void>();
  readonly collector: Collector;
  /** When a mount last had work for us, by `performance.now`. */
  busyAt = -Infinity;
  #lastMilliseconds = 0;
  #ticks = 0;
  #readers = 0;

  private constructor(
    readonly directory: string,
    readonly database: Database,
    readonly journal: Journal,
    readonly log: Log,
  ) {
    this.state = new State(database, journal);
    this.space = new Space(directory);
    this.flusher = new Flusher(database, journal, this.state, this.space, log);
    this.collector = new Collector(this);
  }

  /** Opens the store, or creates it, and replays the part of the journal that the index lacks. */
  static async open(directory: string, log: Log): Promise<Store> {
    const exists = readFormat(directory) !== undefined;
    const journalDirectory = join(directory, 'journal');
    fs.mkdirSync(journalDirectory, { recursive: true, mode: 0o700 });
    if (!exists && fs.readdirSync(journalDirectory).length > 0) {
      throw new EpochfsError(
        'STORE_DAMAGED',
        `${directory} has a journal but no format.json`,
        'run `epochfs fsck --repair`',
      );
    }
    const database = await openIndex(directory, !exists);
    let store: Store | undefined;
    try {
      const { salt } = readFormat(directory) ?? createFormat(directory);
      store = new Store(directory, database, new Journal(journalDirectory, salt), log);
      await store.#recover();
      return store;
    } catch (error) {
      await (store ? store.#abandon() : database.close());
      throw error;
    }
  }

  view(epoch: Epoch): View {
    return new View(this.state, epoch);
  }

  /** The wall clock, made unique: an inode with an unchanged ctime is unchanged. */
  now(): Time {
    const milliseconds = Date.now();
    this.#ticks = milliseconds === this.#lastMilliseconds ? this.#ticks + 1 : 0;
    this.#lastMilliseconds = milliseconds;
    return [Math.floor(milliseconds / 1000), (milliseconds % 1000) * 1e6 + this.#ticks];
  }

  /** The number for the next inode to be created. */
  nextIno(): Ino {
    if (this.state.counters.nextIno >= INO_LIMIT) throw new FsError('ENOSPC');
    return this.state.counters.nextIno;
  }

  /** Makes the steps one atomic change. They must be valid: once journalled, they are always applied. */
  edit(branch: Branch, origin: Origin, steps: readonly Step[], payload?: Buffer): void {
    if (!steps.every((step) => FREEING_STEPS.has(step[0]))) {
      this.space.claim(steps.length * STEP_BYTES + (payload?.length ?? 0));
    }
    this.commit(['edit', branch.id, origin.session, origin.request, this.now(), steps], payload);
  }

  /** The one way to change the tree: journal first, then memory. */
  commit(record: JournalRecord, payload?: Buffer): void {
    // A record that was journalled must be applied in full, which takes the index.
    if (!this.database.isOpen) throw new FsError('ENOSPC');
    const position = this.#append(record, payload);
    this.state.apply(record, position);
    this.flusher.appended();
    if (payload) this.busyAt = performance.now();
    for (const observer of this.observers) observer(record);
  }

  /** Whether anything is reading epochs that no checkpoint or branch may be keeping. */
  get isBeingRead(): boolean {
    return this.#readers > 0;
  }

  /** Nothing is collected while `read` runs, so it can take its time over a frozen or deleted epoch. */
  async reading<T>(read: () => T | Promise<T>): Promise<T> {
    this.#readers++;
    try {
      return await read();
    } finally {
      this.#readers--;
    }
  }

  /** The inodes that may differ between two epochs. The cost follows their number, not the tree. */
  async changedBetween(a: Epoch, b: Epoch): Promise<Set<Ino>> {
    const { epochs, inodes } = this.state;
    const changed = new Set<Ino>();
    for (const epoch of epochs.between(a, b).filter((epoch) => epochs.hasChanges(epoch))) {
      for await (const inos of inodes.changedIn(epoch)) for (const ino of inos) changed.add(ino);
    }
    return changed;
  }

  async close(): Promise<void> {
    this.flusher.stop();
    await this.collector.stop();
    await this.journal.sync().finally(async () => {
      await this.flusher
        .flush()
        .catch((err: unknown) => this.log.warn({ err }, 'the index stays behind the journal'));
      await this.#abandon();
    });
  }

  async #abandon(): Promise<void> {
    this.flusher.stop();
    this.journal.close();
    this.state.chunks.files.closeAll();
    await this.database.close();
  }

  #append(record: JournalRecord, payload: Buffer | undefined): number {
    const subject = record[0] === 'edit' ? record[5][0]![1] : 0;
    try {
      return this.journal.append(encodeRecord(record), subject, payload);
    } catch (error) {
      if (isOutOfSpace(error)) this.space.ranOut();
      if (!isOutOfSpace(error) || payload || !this.space.releaseSome()) throw error;
      return this.#append(record, undefined);
    }
  }

  async #recover(): Promise<void> {
    await this.state.load();
    const tail = recover(this.journal, this.state.counters.position);
    let next = tail.next();
    for (; !next.done; next = tail.next()) this.#replay(next.value);
    this.journal.resume(next.value);
  }

  #replay(found: Recovered): void {
    const loss = replay(this.state, found);
    if (loss)
      this.log.error({ ...loss, position: found.position }, 'recovery lost a change; run `epochfs fsck`');
  }
}

async function openIndex(directory: string, create: boolean): Promise<Database> {
  const path = join(directory, 'index');
  const space = new Space(directory);
  const open = (): Promise<Database> =>
    Database.open(path, create).catch((error: unknown) => {
      if (!isOutOfSpace(error) || !(space.releaseReserve() || space.releaseReserve(0))) throw error;
      return open();
    });
  const database = await open().catch((error: unknown) => {
    // LevelDB names its first manifest without syncing it. A store that has no format yet holds nothing.
    if (!create || codeOf(error) !== 'STORE_DAMAGED') throw error;
    fs.rmSync(path, { recursive: true, force: true });
    return open();
  });
  // LevelDB does not sync the directory after it has named its new log and manifest there.
  for (const made of create ? [path, directory, dirname(directory)] : [path]) syncPath(made);
  return database;
}

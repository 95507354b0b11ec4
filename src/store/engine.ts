import { join } from 'node:path';
import { FsError, isOutOfSpace } from '../system/errors.js';
import type { Log } from '../system/log.js';
import { EditEvent, eventsOf, type Observer, type StoreEvent } from './events.js';
import { Flusher } from './flusher.js';
import { isWhole } from './fsck/rebuild.js';
import type { Database } from './index/database.js';
import { type Edit, MUTATIONS, PAYLOAD } from './journal/edit.js';
import { SEGMENT_SPAN } from './journal/frames.js';
import { Journal } from './journal/journal.js';
import type { JournalRecord, Mutation, RecordOf } from './journal/records.js';
import { recover, type Recovered } from './journal/recovery.js';
import { lockStore } from './lock.js';
import { Manifests } from './manifest/manifests.js';
import { type Opened, openIndex } from './opening.js';
import { Space } from './space.js';
import { applyRecord, replay } from './tree/apply.js';
import { foresee } from './tree/foresee.js';
import { State } from './tree/state.js';
import { Tree } from './tree/tree.js';
import { type Branch, type Epoch, type Ino, type Inode, NO_SESSION, type Time } from './types.js';

/** About what a mutation adds to the journal and the index. */
const MUTATION_BYTES = 256;
/** A full disk does not refuse these, since they are how space is freed. */
const FREEING = new Set<Mutation[0]>(['unlink', 'resize', 'punch', 'adopt', 'release', 'attributes']);

function isFreeing(mutation: Mutation): boolean {
  return FREEING.has(mutation[0]);
}

/** A store from the inside: its journal, its index, and the one way to change them. Only one process has it open. */
export class Engine {
  readonly database: Database;
  readonly journal: Journal;
  readonly manifests: Manifests;
  /** What had to be repaired at opening, in words. */
  readonly repairs: string[];
  readonly state: State;
  readonly space: Space;
  readonly flusher: Flusher;
  readonly observers = new Set<Observer>();
  /** When a mount last had work for us, by `performance.now`. */
  busyAt = -Infinity;
  /** Whether, at opening, the journal lacked bytes that the index names. */
  isJournalCut = false;
  #lastMilliseconds = 0;
  #ticks = 0;
  /** An edit that is in the journal and not yet in the tree, and the position of its payload. */
  #pending: RecordOf<'edit'> | undefined;
  #pendingAt = 0;

  private constructor(
    readonly directory: string,
    { database, salt, repairs }: Opened,
    readonly log: Log,
    private readonly unlock: () => void,
  ) {
    const journal = new Journal(join(directory, 'journal'), salt);
    [this.database, this.journal, this.repairs] = [database, journal, repairs];
    this.manifests = new Manifests(directory, database, salt);
    for (const repair of repairs) log.warn({}, repair);
    this.state = new State(database, journal);
    this.space = new Space(directory);
    journal.segmentBytes = this.space.fileBytes;
    this.flusher = new Flusher(database, journal, this.state, this.space, log);
  }

  /** Opens the store, or creates it, and replays the part of the journal that the index lacks. */
  static async open(directory: string, log: Log): Promise<Engine> {
    const unlock = lockStore(directory);
    let engine: Engine | undefined;
    try {
      engine = new Engine(directory, await openIndex(directory), log, unlock);
      await engine.#recover();
      await engine.#describeIfNeeded();
      return engine;
    } catch (error) {
      if (engine) await engine.#abandon();
      else unlock();
      throw error;
    }
  }

  treeAt(epoch: Epoch): Tree {
    return new Tree(this.state, epoch);
  }

  /** The wall clock, made unique: an inode with an unchanged ctime is unchanged. */
  now(): Time {
    const milliseconds = Date.now();
    this.#ticks = milliseconds === this.#lastMilliseconds ? this.#ticks + 1 : 0;
    this.#lastMilliseconds = milliseconds;
    return [Math.floor(milliseconds / 1000), (milliseconds % 1000) * 1e6 + this.#ticks];
  }

  /** With `later`, the edit is only journalled, and `catchUp` must come before anything else is read or done. */
  edit(branch: Branch, edit: Edit, session = NO_SESSION, request = 0, later = false): void {
    const mutations = edit[MUTATIONS];
    const payload = edit[PAYLOAD];
    if (mutations.length === 0) return;
    if (!mutations.every(isFreeing)) this.claimRoomFor(edit);
    const record = ['edit', branch.id, session, request, this.now(), mutations] as const;
    if (!later) return this.commit(record, payload);
    this.#pendingAt = this.#journal(record, payload);
    this.#pending = record;
  }

  claimRoomFor(edit: Edit): void {
    this.space.claim(edit.length * MUTATION_BYTES + (edit[PAYLOAD]?.length ?? 0));
  }

  /** The one way to change the tree: journal first, then memory. */
  commit(record: JournalRecord, payload?: Buffer, between?: () => void): void {
    applyRecord(this.state, record, this.#journal(record, payload), between);
    if (payload) this.busyAt = performance.now();
    this.#applied(record);
  }

  /** An inode as the pending edit leaves it. If that is not plain to see, the edit is applied now. */
  foresee(ino: Ino): Inode | undefined {
    const record = this.#pending;
    if (!record) return undefined;
    const { head } = this.state.branch(record[1]);
    return foresee(record, ino, (wanted) => this.state.inodes.get(head, wanted)) ?? void this.catchUp();
  }

  /** Applies the pending edit, and says whether there was one. It has been acknowledged, so damage that it meets is recorded as in a recovery. */
  catchUp(): boolean {
    const [record, position] = [this.#pending, this.#pendingAt];
    if (!record) return false;
    this.#pending = undefined;
    const subject = record[5][0]![1];
    this.#replay({ record, subject, position, next: position, payloadPosition: position });
    this.#applied(record);
    return true;
  }

  emit(event: StoreEvent): void {
    for (const observer of this.observers) observer(event);
  }

  async close(): Promise<void> {
    this.flusher.stop();

    await this.journal.sync().finally(async () => {
      await this.flusher
        .flush()
        .then(() => this.database.saveChangedKeys())
        .catch((err: unknown) => this.log.warn({ err }, 'the index stays behind the journal'));
      await this.#abandon();
    });
  }

  async #abandon(): Promise<void> {
    this.flusher.stop();
    this.journal.close();
    this.state.chunks.files.closeAll();
    await this.database.close().finally(this.unlock);
  }

  /** Whether the index could be rebuilt. */
  get isDescribed(): boolean {
    return this.manifests.latest !== undefined || isWhole(this.directory, this.journal);
  }

  /** A store of format 1 gets its first manifest here. If that fails, each collection tries again. */
  async #describeIfNeeded(): Promise<void> {
    if (this.isDescribed || this.state.losses.size > 0) return;
    try {
      await this.flusher.flush();
      await this.manifests.write();
    } catch (err) {
      this.log.error({ err }, 'cannot write a manifest');
    }
  }

  #applied(record: JournalRecord): void {
    this.flusher.appended();
    if (record[0] === 'edit') this.emit(new EditEvent(this.state, record));
    else for (const event of eventsOf(this.state, record)) this.emit(event);
  }

  #journal(record: JournalRecord, payload: Buffer | undefined): number {
    // A record that was journalled must be applied in full, which takes the index.
    if (!this.database.isOpen) throw new FsError('ENOSPC');
    this.catchUp();
    try {
      return this.journal.append(record, payload);
    } catch (error) {
      if (isOutOfSpace(error)) this.space.ranOut();
      if (!isOutOfSpace(error) || payload || !this.space.releaseSome()) throw error;
      return this.#journal(record, undefined);
    }
  }

  async #recover(): Promise<void> {
    await this.state.load();
    const { position } = this.state.counters;
    this.isJournalCut = position % SEGMENT_SPAN > 0 && !this.journal.reaches(position);
    const tail = recover(this.journal, position);
    let next = tail.next();
    for (; !next.done; next = tail.next()) this.#replay(next.value);
    this.journal.resume(next.value);
  }

  #replay(found: Recovered): void {
    const loss = replay(this.state, found);
    if (loss)
      this.log.error(
        { ...loss, position: found.position },
        'a change could not be applied; run `epochfs fsck`',
      );
  }
}

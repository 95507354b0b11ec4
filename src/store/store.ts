import { FsError } from '../system/errors.js';
import type { Log } from '../system/log.js';
import { BACKGROUND } from '../system/tasks.js';
import { AbsentData } from './absent.js';
import { Branches } from './branches.js';
import { Checkpoints } from './checkpoints.js';
import { Engine } from './engine.js';
import type { Observer } from './events.js';
import { Exclusions } from './exclusions.js';
import { Collector } from './gc/collector.js';
import type { Edit } from './journal/edit.js';
import { MirrorTable } from './mirrors.js';
import { Moments } from './moments.js';
import { Reader } from './reader.js';
import { Sessions } from './sessions.js';
import type { Space } from './space.js';
import type { Epochs } from './tree/epoch-tree.js';
import {
  type Branch,
  type Epoch,
  type Ino,
  INO_LIMIT,
  type Inode,
  type SessionNumber,
  successor,
  type Time,
} from './types.js';
import { Upkeep } from './upkeep.js';
import type { View } from './view.js';

/** A workspace's history. A change is in the journal when its call returns, and survives a power cut after `sync`. */
export class Store {
  readonly branches: Branches;
  readonly checkpoints: Checkpoints;
  readonly moments: Moments;
  readonly exclusions: Exclusions;
  readonly sessions: Sessions;
  readonly epochs: Epochs;
  readonly mirrors: MirrorTable;
  readonly absent: AbsentData;
  readonly upkeep: Upkeep;
  readonly space: Pick<
    Space,
    'total' | 'free' | 'available' | 'isExhausted' | 'claimed' | 'relief' | 'reserved' | 'releaseSome'
  >;
  readonly log: Log;
  readonly #engine: Engine;
  readonly #collector: Collector;

  constructor(engine: Engine, collector = new Collector(engine)) {
    this.#engine = engine;
    this.#collector = collector;
    this.branches = new Branches(engine);
    this.checkpoints = new Checkpoints(engine);
    this.moments = new Moments(engine);
    this.exclusions = new Exclusions(engine);
    this.sessions = new Sessions(engine);
    this.epochs = engine.state.epochs;
    this.mirrors = new MirrorTable(engine);
    this.absent = new AbsentData(engine);
    this.upkeep = new Upkeep(engine, collector);
    this.space = engine.space;
    this.log = engine.log;
  }

  /** Opens the store, or creates it, and recovers from a crash. Only one process has it open at a time. */
  static async open(directory: string, log: Log): Promise<Store> {
    return new Store(await Engine.open(directory, log));
  }

  /** For an open epoch, or for use within one tick. All else takes its view from a reader. */
  view(epoch: Epoch): View {
    return this.#engine.treeAt(epoch);
  }

  /** A view for each version of an inode that the store still has, oldest first. They are for use within one tick. */
  versionsOf(ino: Ino): View[] {
    return this.#engine.state.inodes.epochsOf(ino).map((epoch) => this.view(epoch));
  }

  /** The inodes in a branch's limbo, in batches. */
  inLimbo({ limbo }: Branch): AsyncIterable<Ino[]> {
    return this.#engine.state.inodes.changedIn(limbo);
  }

  /** The caller must close it. */
  openReader(requester = BACKGROUND): Reader {
    return new Reader(this.#engine, this.#collector.survivors, this, requester);
  }

  /** Calls `read` at once, with a reader that lasts until it has ended. */
  async withReader<T>(read: (reader: Reader) => T | Promise<T>, requester = BACKGROUND): Promise<T> {
    const reader = this.openReader(requester);
    try {
      return await read(reader);
    } finally {
      reader.close();
    }
  }

  /** The wall clock, made unique: an inode with an unchanged ctime is unchanged. */
  now(): Time {
    return this.#engine.now();
  }

  /** The number for the next inode to be created. Those after it are free too. */
  nextIno(): Ino {
    if (this.freeInos <= 0) throw new FsError('ENOSPC');
    return this.#engine.state.counters.nextIno;
  }

  /** Takes the next number, for an inode that is created in a later tick. */
  reserveIno(): Ino {
    const ino = this.nextIno();
    this.#engine.state.counters.nextIno = successor(ino);
    return ino;
  }

  /** False only if no version of the inode has any. It reads nothing. */
  mayHaveXattrs(ino: Ino): boolean {
    return ino < this.#engine.state.bareFrom;
  }

  /** How many more inodes can ever be created. */
  get freeInos(): number {
    return INO_LIMIT - this.#engine.state.counters.nextIno;
  }

  /** Changes a live tree. The edit must be valid: once journalled, it is always applied. `request` is the kernel's id for it. */
  edit(branch: Branch, edit: Edit, session?: SessionNumber, request?: number): void {
    this.#engine.edit(branch, edit, session, request);
  }

  /**
   * Like `edit`, but it only journals it, so that a reply can leave first. Until `catchUp`, which must follow in the
   * same tick, nothing may be read but through `foresee`.
   */
  editLater(branch: Branch, edit: Edit, session: SessionNumber, request: number): void {
    this.#engine.edit(branch, edit, session, request, true);
  }

  /** An inode as that edit leaves it. Undefined if the views are current. */
  foresee(ino: Ino): Inode | undefined {
    return this.#engine.foresee(ino);
  }

  /** Call it after each reply. It uses the time in which the caller wakes up. */
  catchUp(): void {
    if (!this.#engine.catchUp()) this.#engine.database.encodeSome(2);
  }

  /** Returns the function that ends it. */
  observe(observer: Observer): () => void {
    this.#engine.observers.add(observer);
    return () => void this.#engine.observers.delete(observer);
  }

  /** Makes a `sync` that soon follows shorter. It promises nothing. */
  prepareSync(): void {
    this.#engine.journal.prepareSync();
  }

  /** When a mount last had work for us, by `performance.now`. Collection gives way to that. */
  get busyAt(): number {
    return this.#engine.busyAt;
  }

  set busyAt(time: number) {
    this.#engine.busyAt = time;
  }

  /** The age of the oldest change that the index on the disk lacks. */
  get indexLagSeconds(): number {
    return this.#engine.flusher.lagSeconds;
  }

  /** Set while nothing can be read, until it resolves. */
  get outage(): Promise<void> | undefined {
    return this.#engine.flusher.outage;
  }

  /** If this returns a promise, no request of the kernel's should be served until it has resolved. */
  hold(): Promise<void> | undefined {
    return this.#engine.flusher.hold() ?? this.space.relief?.hold();
  }

  /** A bulk writer awaits this, so that it cannot outrun the disk. */
  drain(): Promise<void> | undefined {
    return this.#engine.flusher.drain() ?? this.space.relief?.hold();
  }

  /** Resolves when every change so far would survive a power cut. */
  sync(): Promise<void> {
    this.mirrors.journal();
    return this.#engine.journal.sync();
  }

  /** Like `sync`, and then the index has them too. */
  flush(): Promise<void> {
    this.mirrors.journal();
    return this.#engine.flusher.flush();
  }

  async close(): Promise<void> {
    this.mirrors.journal();
    this.#engine.flusher.stop();
    await this.#collector.stop();
    await this.#engine.close();
  }
}

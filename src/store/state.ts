import { constants } from 'node:fs';
import { join } from 'node:path';
import { copyPage, type Page } from './btree.js';
import { Checkpoints } from './checkpoints.js';
import { type ChoreKind, Chores } from './chores.js';
import type { Database } from './database.js';
import { Edit, newInode } from './edit.js';
import { EpochTree } from './epochs.js';
import { SEGMENT_SPAN } from './frames.js';
import type { Journal } from './journal.js';
import { type Counters, layouts, type Loss, type Mirror } from './layout.js';
import type { JournalRecord, Step } from './records.js';
import { Chunks } from './packs/chunks.js';
import { purge } from './purge.js';
import { Sessions } from './sessions.js';
import * as transitions from './transitions.js';
import { Streams } from './streams.js';
import { damaged, type Table } from './table.js';
import {
  type Branch,
  type BranchId,
  type Epoch,
  type Ino,
  type Inode,
  MAIN,
  NO_EPOCH,
  ROOT,
} from './types.js';
import { Versioned } from './versioned.js';

/** Apart from a move, one request at most is applied and unanswered when a server dies. The rest is margin. */
const REMEMBERED_REQUESTS = 16;

/** Whether the steps are a rename from one directory to another. */
function isMove(steps: readonly Step[]): boolean {
  const [first, last] = [steps[0], steps.at(-1)];
  return first?.[0] === 'unlink' && last?.[0] === 'link' && first[2] !== last[2];
}

function copyInode(inode: Inode): Inode {
  return { ...inode, root: copyPage(inode.root) };
}

/** All that the index holds, and how each journal record changes it. */
export class State {
  readonly counters: Counters;
  readonly epochs: EpochTree;
  readonly inodes: Versioned<Inode>;
  readonly pages: Versioned<Page>;
  readonly streams: Streams;
  readonly chunks: Chunks;
  readonly chores: Chores;
  /** Rises whenever the epochs, or what keeps them, may have changed. */
  revision = 0;
  readonly checkpoints: Checkpoints;
  readonly sessions: Sessions;
  readonly mirrors: Table<string, Mirror>;
  readonly branches = new Map<BranchId, Branch>();
  readonly losses = new Map<string, Loss>();
  readonly #branches: Table<BranchId, Branch>;
  readonly #losses: Table<string, Loss>;
  readonly #counters: Table<string, Counters>;

  constructor(database: Database, journal: Journal) {
    this.#counters = database.table(layouts.counters);
    this.counters = this.#counters.get('') ?? {
      position: SEGMENT_SPAN,
      nextIno: ROOT + 1,
      nextPage: 1,
      nextEpoch: 1,
      nextSlot: 1,
      nextBranch: MAIN + 1,
      nextPack: 1,
      referencedBytes: 0,
      uniqueBytes: 0,
      storedBytes: 0,
    };
    this.epochs = new EpochTree(database.table(layouts.epochs));
    this.inodes = new Versioned(database, layouts.inodes, this.epochs, copyInode, (epoch, ino) =>
      this.#shadowed('inode', epoch, ino),
    );
    this.pages = new Versioned(database, layouts.pages, this.epochs, copyPage, (epoch, id) =>
      this.#shadowed('page', epoch, id),
    );
    this.chores = new Chores(database);
    this.chunks = new Chunks(database, this.counters, join(journal.directory, '../packs'));
    this.streams = new Streams(database, this.counters, journal, this.chunks, this.chores);
    this.checkpoints = new Checkpoints(database, this.epochs);
    this.sessions = new Sessions(database);
    this.mirrors = database.table(layouts.mirrors);
    this.#branches = database.table(layouts.branches);
    this.#losses = database.table(layouts.losses);
  }

  async load(): Promise<void> {
    await this.epochs.load();
    await this.checkpoints.load();
    await this.sessions.load();
    for (const [id, branch] of await this.#branches.all()) this.branches.set(id, branch);
    for (const [key, loss] of await this.#losses.all()) this.losses.set(key, loss);
    if (this.counters.nextEpoch === 1) this.#begin();
  }

  branch(id: BranchId): Branch {
    const branch = this.branches.get(id);
    if (!branch) throw damaged(`branch ${id} is missing from the index`);
    return branch;
  }

  /** Marks the index as reflecting the journal up to `position`, in the batch that is written next. */
  cover(position: number): void {
    this.counters.position = position;
    this.#counters.put('', this.counters);
  }

  apply(record: JournalRecord, payloadPosition: number): void {
    if (record[0] !== 'edit') this.revision++;
    if (record[0] === 'purge') return purge(this, record[1]);
    if (record[0] === 'delete') return this.#delete(record[1]);
    if (record[0] === 'pin') return this.checkpoints.pin(record[1], record[2]);
    if (record[0] === 'handoff') return this.checkpoints.attach(record[1], record[2], record[3]);
    if (record[0] === 'session') return this.sessions.put(record[1]);
    if (record[0] === 'fork') return transitions.openFork(this, record);
    const branch = this.branch(record[1]);
    this.#branches.put(branch.id, branch);
    switch (record[0]) {
      case 'edit': {
        const [, , session, request, time, steps] = record;
        if (request !== 0 && branch.requests.push(request) > REMEMBERED_REQUESTS) branch.requests.shift();
        if (request !== 0 && isMove(steps)) branch.move = request;
        return new Edit(this, branch, session, time, payloadPosition).apply(steps);
      }
      case 'seal':
        return transitions.seal(this, branch, record[3], record[2]);
      case 'rollback':
        return transitions.rollBack(this, branch, record);
      case 'apply':
        return transitions.apply(this, branch, record);
      case 'close':
        return transitions.closeFork(this, branch, record);
      case 'settled':
        branch.former = NO_EPOCH;
        branch.touch = false;
        return;
      case 'connect':
        branch.limbo = this.openEpoch(record[2], NO_EPOCH);
        branch.requests = [];
        branch.move = 0;
        return;
    }
  }

  saveBranch(branch: Branch): void {
    this.branches.set(branch.id, branch);
    this.#branches.put(branch.id, branch);
  }

  removeBranch({ id }: Branch): void {
    this.branches.delete(id);
    this.#branches.delete(id);
  }

  openEpoch(epoch: Epoch, parent: Epoch): Epoch {
    this.epochs.add(epoch, parent);
    this.inodes.opened(epoch);
    this.pages.opened(epoch);
    this.counters.nextEpoch = epoch + 1;
    return epoch;
  }

  isOpen(epoch: Epoch): boolean {
    for (const { head, limbo } of this.branches.values()) if (epoch === head || epoch === limbo) return true;
    return false;
  }

  removeEpochs(epochs: readonly Epoch[]): void {
    if (epochs.length === 0) return;
    this.epochs.remove(epochs);
    this.revision++;
  }

  recordLoss(position: number, loss: Loss): void {
    this.losses.set(String(position), loss);
    this.#losses.put(String(position), loss);
  }

  /** Accepts a loss: the file that it affects reads as it is without the lost change. */
  forgetLoss(key: string): void {
    this.losses.delete(key);
    this.#losses.delete(key);
  }

  /** Whether a change to this inode that `epoch` should see was lost. */
  isLost(epoch: Epoch, ino: Ino): boolean {
    if (this.losses.size === 0) return false;
    return [...this.losses.values()].some((loss) => loss.ino === ino && this.epochs.sees(epoch, loss.epoch));
  }

  /** Below a checkpoint, what is hidden is still needed, and is looked at when that checkpoint goes. */
  #shadowed(kind: ChoreKind, epoch: Epoch, id: number): void {
    if (!this.checkpoints.at(this.epochs.parentOf(epoch))) this.chores.add(kind, id);
  }

  #begin(): void {
    const head = this.openEpoch(1, NO_EPOCH);
    this.saveBranch(transitions.newBranch(MAIN, head, this.openEpoch(2, NO_EPOCH)));
    this.inodes.create(head, ROOT, newInode(constants.S_IFDIR | 0o700, 0, 0, [0, 0]));
    this.epochs.markChanged(head);
  }

  /** A step that led from or to a deleted checkpoint cannot be redone. */
  #delete(epochs: readonly Epoch[]): void {
    for (const epoch of epochs) this.checkpoints.delete(epoch);
    for (const branch of this.branches.values()) {
      branch.redo = branch.redo.filter(
        ({ state, target }) => this.checkpoints.at(state) && this.checkpoints.at(target),
      );
      this.saveBranch(branch);
    }
  }
}

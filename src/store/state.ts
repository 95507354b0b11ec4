import { constants } from 'node:fs';
import { copyPage, type Page } from './btree.js';
import { Checkpoints } from './checkpoints.js';
import type { Database } from './database.js';
import { Edit, newInode } from './edit.js';
import { EpochTree } from './epochs.js';
import { SEGMENT_SPAN } from './frames.js';
import type { Journal } from './journal.js';
import { type Counters, layouts, type Loss, type Mirror } from './layout.js';
import type { JournalRecord, Naming } from './records.js';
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

/** One request at most is applied and unanswered when a server dies; the rest allows for deaths in a row. */
const REMEMBERED_REQUESTS = 16;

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
  readonly checkpoints: Checkpoints;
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
    };
    this.epochs = new EpochTree(database.table(layouts.epochs));
    this.inodes = new Versioned(database, layouts.inodes, this.epochs, copyInode);
    this.pages = new Versioned(database, layouts.pages, this.epochs, copyPage);
    this.streams = new Streams(database, this.counters, journal);
    this.checkpoints = new Checkpoints(database);
    this.mirrors = database.table(layouts.mirrors);
    this.#branches = database.table(layouts.branches);
    this.#losses = database.table(layouts.losses);
  }

  async load(): Promise<void> {
    await this.epochs.load();
    await this.checkpoints.load();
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
    if (record[0] === 'delete') return record[1].forEach((epoch) => this.checkpoints.delete(epoch));
    if (record[0] === 'pin') return this.checkpoints.pin(record[1], record[2]);
    const branch = this.branch(record[1]);
    this.#branches.put(branch.id, branch);
    switch (record[0]) {
      case 'edit': {
        const [, , session, request, time, steps] = record;
        if (request !== 0 && branch.requests.push(request) > REMEMBERED_REQUESTS) branch.requests.shift();
        return new Edit(this, branch, session, time, payloadPosition).apply(steps);
      }
      case 'seal':
        return this.#seal(branch, record[3], record[2], branch.head);
      case 'rollback':
        branch.former = branch.head;
        branch.touch = record[5];
        return this.#seal(branch, record[3], record[2], record[4]);
      case 'settled':
        branch.former = NO_EPOCH;
        branch.touch = false;
        return;
      case 'connect':
        branch.limbo = this.#open(record[2], NO_EPOCH);
        branch.requests = [];
        return;
    }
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

  #begin(): void {
    const head = this.#open(1, NO_EPOCH);
    const branch = {
      id: MAIN,
      head,
      limbo: this.#open(2, NO_EPOCH),
      former: NO_EPOCH,
      touch: false,
      requests: [],
    };
    this.branches.set(MAIN, branch);
    this.#branches.put(MAIN, branch);
    this.inodes.create(head, ROOT, newInode(constants.S_IFDIR | 0o700, 0, 0, [0, 0]));
    this.epochs.markChanged(head);
  }

  #seal(branch: Branch, naming: Naming | null, child: Epoch, parent: Epoch): void {
    if (naming) {
      this.checkpoints.add([{ ...naming[0], epoch: branch.head }, naming[1]]);
      this.counters.nextSlot = naming[0].slot + 1;
    }
    branch.head = this.#open(child, parent);
  }

  #open(epoch: Epoch, parent: Epoch): Epoch {
    this.epochs.add(epoch, parent);
    this.inodes.opened(epoch);
    this.pages.opened(epoch);
    this.counters.nextEpoch = epoch + 1;
    return epoch;
  }
}

import { constants } from 'node:fs';
import { join } from 'node:path';
import { Chunks } from '../data/chunks.js';
import { Streams } from '../data/streams.js';
import { damaged } from '../errors.js';
import { copyPage } from '../index/btree.js';
import { type CandidateKind, Candidates } from '../index/candidates.js';
import type { Database } from '../index/database.js';
import { type Counters, layouts, type Loss } from '../index/layout.js';
import type { Table } from '../index/table.js';
import { SEGMENT_SPAN } from '../journal/frames.js';
import type { Journal } from '../journal/journal.js';
import {
  type BranchId,
  type BranchRecord,
  copyOfInode,
  type Epoch,
  type Ino,
  type InodeRecord,
  MAIN,
  type Mirror,
  newInode,
  NO_EPOCH,
  type Page,
  type PageId,
  ROOT,
  successor,
} from '../types.js';
import { CheckpointTable } from './checkpoint-table.js';
import { EpochTree } from './epoch-tree.js';
import { MomentTable } from './moment-table.js';
import { SessionTable } from './session-table.js';
import { Versioned } from './versioned.js';

const FIRST_EPOCH = successor(NO_EPOCH);

export function newBranch(id: BranchId, head: Epoch, limbo: Epoch): BranchRecord {
  return {
    id,
    head,
    limbo,
    former: NO_EPOCH,
    touch: false,
    requests: [],
    redo: [],
    edited: false,
    fork: null,
  };
}

function copyInode(inode: InodeRecord): InodeRecord {
  return copyOfInode(inode, copyPage(inode.root));
}

/** All that the index holds. */
export class State {
  readonly counters: Counters;
  readonly epochs: EpochTree;
  readonly inodes: Versioned<Ino, InodeRecord>;
  readonly pages: Versioned<PageId, Page>;
  readonly streams: Streams;
  readonly chunks: Chunks;
  readonly candidates: Candidates;
  /** Rises whenever the epochs, or what keeps them, may have changed. */
  revision = 0;
  /** No inode from this number on has ever had an xattr. */
  bareFrom: Ino;
  readonly checkpoints: CheckpointTable;
  readonly moments: MomentTable;
  readonly sessions: SessionTable;
  readonly mirrors: Table<string, Mirror>;
  readonly branches = new Map<BranchId, BranchRecord>();
  readonly losses = new Map<string, Loss>();
  readonly #branches: Table<BranchId, BranchRecord>;
  readonly #losses: Table<string, Loss>;
  readonly #counters: Table<string, Counters>;

  constructor(database: Database, journal: Journal) {
    this.#counters = database.table(layouts.counters);
    this.counters = this.#counters.get('') ?? {
      position: SEGMENT_SPAN,
      nextIno: successor(ROOT),
      nextPage: 1,
      nextEpoch: FIRST_EPOCH,
      nextSlot: 1,
      nextBranch: successor(MAIN),
      nextPack: 1,
      referencedBytes: 0,
      uniqueBytes: 0,
      storedBytes: 0,
    };
    this.bareFrom = this.counters.nextIno;
    this.epochs = new EpochTree(database.table(layouts.epochs));
    this.inodes = new Versioned(database, layouts.inodes, this.epochs, copyInode, (epoch, ino) =>
      this.#shadowed('inode', epoch, ino),
    );
    this.pages = new Versioned(database, layouts.pages, this.epochs, copyPage, (epoch, id) =>
      this.#shadowed('page', epoch, id),
    );
    this.candidates = new Candidates(database);
    this.chunks = new Chunks(database, this.counters, join(journal.directory, '../packs'));
    this.streams = new Streams(database, this.counters, journal, this.chunks, this.candidates);
    this.checkpoints = new CheckpointTable(database);
    this.moments = new MomentTable(database);
    this.sessions = new SessionTable(database);
    this.mirrors = database.table(layouts.mirrors);
    this.#branches = database.table(layouts.branches);
    this.#losses = database.table(layouts.losses);
  }

  async load(): Promise<void> {
    await this.epochs.load();
    await this.checkpoints.load();
    await this.sessions.load();
    for (const [id, branch] of await this.#branches.all()) this.branches.set(id, branch);
    await this.moments.load(({ epoch, branch }) => this.epochs.has(epoch) && this.branches.has(branch));
    for (const [key, loss] of await this.#losses.all()) this.losses.set(key, loss);
    if (this.counters.nextEpoch === FIRST_EPOCH) this.#begin();
  }

  branch(id: BranchId): BranchRecord {
    const branch = this.branches.get(id);
    if (!branch) throw damaged(`branch ${id} is missing from the index`);
    return branch;
  }

  /** Marks the index as reflecting the journal up to `position`, in the batch that is written next. */
  cover(position: number): void {
    this.counters.position = position;
    this.#counters.put('', this.counters);
  }

  /** The branch, to be changed in place. */
  editBranch(id: BranchId): BranchRecord {
    const branch = this.branch(id);
    this.#branches.put(id, branch);
    return branch;
  }

  saveBranch(branch: BranchRecord): void {
    this.branches.set(branch.id, branch);
    this.#branches.put(branch.id, branch);
  }

  removeBranch({ id }: BranchRecord): void {
    this.branches.delete(id);
    this.#branches.delete(id);
  }

  openEpoch(epoch: Epoch, parent: Epoch): Epoch {
    this.epochs.add(epoch, parent);
    this.inodes.opened(epoch);
    this.pages.opened(epoch);
    this.counters.nextEpoch = successor(epoch);
    return epoch;
  }

  /** For an epoch that has no parent. */
  makeRoot(epoch: Epoch): void {
    this.inodes.set(epoch, ROOT, newInode(constants.S_IFDIR | 0o700, 0, 0, [0, 0]));
    this.epochs.markChanged(epoch);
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

  /** Below a checkpoint or a moment, what is hidden is still needed, and is looked at when that goes. */
  #shadowed(kind: CandidateKind, epoch: Epoch, id: number): void {
    const parent = this.epochs.parentOf(epoch);
    if (!this.checkpoints.at(parent) && !this.moments.at(parent)) this.candidates.add(kind, id);
  }

  #begin(): void {
    const head = this.openEpoch(FIRST_EPOCH, NO_EPOCH);
    this.saveBranch(newBranch(MAIN, head, this.openEpoch(successor(head), NO_EPOCH)));
    this.makeRoot(head);
  }
}

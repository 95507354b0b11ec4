import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { FsError } from '../system/errors.js';

const MB = 1 << 20;
const RESERVE_BYTES = 8 * MB;
/** The part of the reserve that the index does not get, and how much of it goes at a time. */
const [JOURNAL_RESERVE_BYTES, STEP_BYTES] = [2 * MB, 16 << 10];
/** Left free for the index, and for the records that delete, checkpoint and roll back. */
const HEADROOM_BYTES = 8 * MB;
/** Other programs use the disk too, so it is measured again after this much. */
const MEASURE_EVERY = 4 * MB;

/** Whoever can free space. Its promises end in a bounded time. */
export interface Relief {
  /** Called before each few requests, which wait if it returns a promise. */
  hold(): Promise<void> | undefined;
  /** For a request that needs more than is available. */
  makeRoom(bytes: number): Promise<void>;
}

/**
 * Keeps a full disk usable. Writers are refused while there is still headroom. If another program
 * takes that too, a reserve file is given up bit by bit.
 */
export class Space {
  relief: Relief | undefined;
  /** What writers have been granted since the store was opened. */
  claimed = 0;
  readonly #reserve: string;
  #allowance = 0;

  constructor(private readonly directory: string) {
    this.#reserve = join(directory, 'reserve');
  }

  /** Bytes that writers may still use. */
  get available(): number {
    return Math.max(this.free - HEADROOM_BYTES - (RESERVE_BYTES - this.reserved), 0);
  }

  /** The size of the disk. */
  get total(): number {
    const { blocks, bsize } = fs.statfsSync(this.directory);
    return blocks * bsize;
  }

  /** The size for a journal segment or a pack. To free part of one takes room for the rest, so a small disk has small ones. */
  get fileBytes(): number {
    return Math.min(Math.max(Math.floor(this.total / 32), MB), 32 * MB);
  }

  get free(): number {
    const { bavail, bsize } = fs.statfsSync(this.directory);
    return bavail * bsize;
  }

  /** Whether even most of the headroom is gone. */
  get isExhausted(): boolean {
    return this.free < HEADROOM_BYTES / 2;
  }

  get reserved(): number {
    return fs.statSync(this.#reserve, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Throws ENOSPC unless the store may grow by this much. */
  claim(bytes: number): void {
    if (this.#allowance < bytes) {
      const available = this.available;
      if (available < bytes) throw new FsError('ENOSPC');
      this.#restoreReserve();
      this.#allowance = Math.min(available, MEASURE_EVERY + bytes);
    }
    this.#allowance -= bytes;
    this.claimed += bytes;
  }

  requireRoomForIndex(): void {
    if (this.isExhausted) throw new FsError('ENOSPC');
  }

  /** The disk is fuller than it was measured to be. */
  ranOut(): void {
    this.#allowance = 0;
  }

  /** Makes room for the index, and says whether there was any to make. */
  releaseReserve(keep = JOURNAL_RESERVE_BYTES): boolean {
    this.ranOut();
    if (this.reserved <= keep) return false;
    fs.truncateSync(this.#reserve, keep);
    return true;
  }

  /** Makes room for a few records. A program that is filling the disk would take any more than that. */
  releaseSome(): boolean {
    return this.releaseReserve(Math.max(this.reserved - STEP_BYTES, 0));
  }

  #restoreReserve(): void {
    const missing = RESERVE_BYTES - this.reserved;
    // Random, because a filesystem that compresses would store zeros in no space.
    if (missing > 0) fs.appendFileSync(this.#reserve, randomBytes(missing), { mode: 0o600 });
  }
}

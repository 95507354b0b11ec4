import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { FsError, isOutOfSpace } from '../system/errors.js';

const MB = 1 << 20;
const RESERVE_BYTES = 8 * MB;
/** Left free for the index, and for the records that delete, checkpoint and roll back. */
const HEADROOM_BYTES = 8 * MB;
/** Other programs use the disk too, so it is measured again after this much. */
const MEASURE_EVERY = 4 * MB;

/**
 * Keeps a full disk usable. Writers are refused while there is still headroom. If another program
 * takes that too, a reserve file is given up.
 */
export class Space {
  readonly #reserve: string;
  #allowance = 0;

  constructor(private readonly directory: string) {
    this.#reserve = join(directory, 'reserve');
  }

  /** Bytes that writers may still use. */
  get available(): number {
    return Math.max(this.free - HEADROOM_BYTES - (RESERVE_BYTES - this.reserved), 0);
  }

  get free(): number {
    const { bavail, bsize } = fs.statfsSync(this.directory);
    return bavail * bsize;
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
  }

  requireRoomForIndex(): void {
    if (this.free < HEADROOM_BYTES / 2) throw new FsError('ENOSPC');
  }

  /** Says whether there was a reserve to give up. */
  releaseReserve(): boolean {
    this.#allowance = 0;
    const held = this.reserved > 0;
    fs.rmSync(this.#reserve, { force: true });
    return held;
  }

  #restoreReserve(): void {
    if (this.reserved >= RESERVE_BYTES) return;
    try {
      // Random, because a filesystem that compresses would store zeros in no space.
      fs.writeFileSync(this.#reserve, randomBytes(RESERVE_BYTES), { mode: 0o600 });
    } catch (error) {
      if (isOutOfSpace(error)) this.releaseReserve();
      throw error;
    }
  }
}

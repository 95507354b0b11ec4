/** Keeps two writers of one file apart, so that undo can take back one's lines and leave the other's. */
import {
  type Epoch,
  type Ino,
  isDirectory,
  NO_EPOCH,
  NO_SESSION,
  type SessionNumber,
  UNKNOWN_SESSION,
} from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import { RateLimit } from '../system/rate-limit.js';
import type { Live } from '../vfs/live.js';
import { isWholeTree } from './lineage.js';
import type { LiveClasses } from './live-classes.js';

/**
 * It does not hold where a session takes a file's name, since its undo would lose the other writer's work without a
 * conflict. What a person deletes is no turn's to take back, and may have filled the disk.
 */
const MAX_FILE_BYTES = 10 << 20;
/** Two writers that take turns at one file without end must not fill the history, nor use up the others' share. */
const [PER_PATH, PER_CHECKPOINT] = [32, 1000];
/** An ignored file such as `.env` is kept apart only this early, so that outputs and logs cannot use up the sources' share. */
const IGNORED_PER_CHECKPOINT = 100;
const [BURST, PER_SECOND] = [200, 10];

export class Boundaries {
  readonly #counts = new Map<ByteString, number>();
  #total = 0;
  #revision = -1;
  readonly #rate = new RateLimit(BURST, PER_SECOND);
  #whole = { epoch: NO_EPOCH, head: NO_EPOCH, revision: -1 };

  constructor(
    private readonly live: Live,
    private readonly classes: LiveClasses,
  ) {}

  /** Seals the open epoch if no whole tree holds another writer's change to this inode. Past the limits, the file is both writers'. */
  beforeChange(ino: Ino, writer: SessionNumber, losesName: boolean): void {
    const { store, branch } = this.live;
    const writers = this.#lastWritersOf(ino);
    if (writers.length === 0 || writer === UNKNOWN_SESSION || writers.includes(writer)) return;
    if (writers.every((other) => other === UNKNOWN_SESSION)) return;
    const allowance = this.#limitOf(ino, losesName && writer !== NO_SESSION ? Infinity : MAX_FILE_BYTES);
    if (allowance && this.#spend(...allowance)) store.branches.sealBoundary(branch);
  }

  /** Since the last whole tree. Moments and previews seal epochs too, but undo cannot count on their trees. */
  #lastWritersOf(ino: Ino): readonly SessionNumber[] {
    const { store, branch } = this.live;
    for (const writers of store.branches.writersSince(branch, ino, this.#lastWholeTree()))
      if (writers.length > 0) return writers;
    return [];
  }

  #lastWholeTree(): Epoch {
    const { store, branch } = this.live;
    const [{ head }, { revision }, known] = [branch, store.checkpoints, this.#whole];
    if (known.head !== head || known.revision !== revision) {
      let epoch = head;
      while (epoch !== NO_EPOCH && !isWholeTree(store, epoch))
        epoch =
          epoch === known.head && known.revision === revision ? known.epoch : store.epochs.parentOf(epoch);
      this.#whole = { epoch, head, revision };
    }
    return this.#whole.epoch;
  }

  /** The inode's path, and how many boundaries there may be when it gets one. Undefined if it never does. */
  #limitOf(ino: Ino, maxBytes: number): [ByteString, number] | undefined {
    const { head } = this.live;
    const inode = head.find(ino);
    if (!inode || (!isDirectory(inode) && inode.size > maxBytes)) return undefined;
    const path = head.pathOf(ino);
    const found = this.classes.classify(path, isDirectory(inode));
    if (found.kind !== 'ignored') return [path, PER_CHECKPOINT];
    return found.root === path && !isDirectory(inode) ? [path, IGNORED_PER_CHECKPOINT] : undefined;
  }

  #spend(path: ByteString, limit: number): boolean {
    const { revision } = this.live.store.checkpoints;
    if (revision !== this.#revision) this.#counts.clear();
    [this.#total, this.#revision] = [this.#counts.size > 0 ? this.#total : 0, revision];
    const count = this.#counts.get(path) ?? 0;
    if (count >= PER_PATH || this.#total >= limit || !this.#rate.take()) return false;
    this.#counts.set(path, count + 1);
    this.#total++;
    this.classes.forget();
    return true;
  }
}

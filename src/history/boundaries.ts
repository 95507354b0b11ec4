/** Keeps two writers of one file apart, so that undo can take back one's lines and leave the other's. */
import {
  type Epoch,
  type Ino,
  isDirectory,
  NO_EPOCH,
  sameTime,
  type SessionNumber,
  UNKNOWN_SESSION,
} from '../store/index.js';
import type { ByteString } from '../system/bytes.js';
import type { Live } from '../vfs/live.js';
import { Classifier } from './classes.js';
import { isWholeTree } from './lineage.js';

const MAX_FILE_BYTES = 10 << 20;
/** Two writers that take turns at one file without end must not fill the history, nor use up the others' share. */
const [PER_PATH, PER_CHECKPOINT] = [32, 1000];
/** An ignored file such as `.env` is kept apart only this early, so that outputs and logs cannot use up the sources' share. */
const IGNORED_PER_CHECKPOINT = 100;
const [BURST, PER_SECOND] = [200, 10];
const RULES_LAST_MS = 1000;

export class Boundaries {
  readonly #counts = new Map<ByteString, number>();
  #total = 0;
  #revision = -1;
  /** Each boundary moves this on by its share of a second. */
  #paidUntil = -Infinity;
  #rules: { classifier: Classifier; until: number } | undefined;
  #whole = { epoch: NO_EPOCH, head: NO_EPOCH, revision: -1 };

  constructor(
    private readonly live: Live,
    private readonly root: string,
  ) {}

  /** Seals the open epoch if no whole tree holds another writer's change to this inode. Past the limits, the file is both writers'. */
  beforeChange(ino: Ino, writer: SessionNumber): void {
    const { store, branch } = this.live;
    const writers = this.#lastWritersOf(ino);
    if (writers.length === 0 || writer === UNKNOWN_SESSION || writers.includes(writer)) return;
    if (writers.every((other) => other === UNKNOWN_SESSION)) return;
    const allowance = this.#limitOf(ino);
    if (allowance && this.#spend(...allowance)) store.branches.sealBoundary(branch);
  }

  /** Since the last whole tree. A diff or a preview seals epochs too, but collection does not keep their trees. */
  #lastWritersOf(ino: Ino): readonly SessionNumber[] {
    const { store, branch } = this.live;
    const inOpenEpoch = store.branches.writersOf(branch, ino);
    if (inOpenEpoch.length > 0 || !this.#isChangedInLooseEpoch(ino)) return inOpenEpoch;
    for (let head = branch.head; head > this.#whole.epoch; head = store.epochs.parentOf(head)) {
      const writers = store.branches.writersOf({ ...branch, head }, ino);
      if (writers.length > 0) return writers;
    }
    return [];
  }

  #isChangedInLooseEpoch(ino: Ino): boolean {
    const [{ store, branch, head }, whole] = [this.live, this.#lastWholeTree()];
    const now = whole === store.epochs.parentOf(branch.head) ? undefined : head.find(ino);
    const then = now && store.view(whole).find(ino);
    return now !== undefined && !(then && sameTime(then.ctime, now.ctime));
  }

  #lastWholeTree(): Epoch {
    const { store, branch } = this.live;
    const [{ head }, { revision }] = [branch, store.checkpoints];
    if (this.#whole.head !== head || this.#whole.revision !== revision) {
      let epoch = head;
      while (epoch !== NO_EPOCH && !isWholeTree(store, epoch)) epoch = store.epochs.parentOf(epoch);
      this.#whole = { epoch, head, revision };
    }
    return this.#whole.epoch;
  }

  /** The inode's path, and how many boundaries there may be when it gets one. Undefined if it never does. */
  #limitOf(ino: Ino): [ByteString, number] | undefined {
    const { head } = this.live;
    const inode = head.find(ino);
    if (!inode || (!isDirectory(inode) && inode.size > MAX_FILE_BYTES)) return undefined;
    if (this.#rules?.until === undefined || this.#rules.until < performance.now())
      this.#rules = {
        classifier: new Classifier([head], this.root),
        until: performance.now() + RULES_LAST_MS,
      };
    const path = head.pathOf(ino);
    const found = this.#rules.classifier.classify(path, isDirectory(inode));
    if (found.kind !== 'ignored') return [path, PER_CHECKPOINT];
    return found.root === path && !isDirectory(inode) ? [path, IGNORED_PER_CHECKPOINT] : undefined;
  }

  #spend(path: ByteString, limit: number): boolean {
    const [{ revision }, now] = [this.live.store.checkpoints, performance.now()];
    if (revision !== this.#revision) this.#counts.clear();
    [this.#total, this.#revision] = [this.#counts.size > 0 ? this.#total : 0, revision];
    const count = this.#counts.get(path) ?? 0;
    const paidUntil = Math.max(this.#paidUntil, now - (BURST * 1000) / PER_SECOND) + 1000 / PER_SECOND;
    if (count >= PER_PATH || this.#total >= limit || paidUntil > now) return false;
    this.#counts.set(path, count + 1);
    [this.#total, this.#paidUntil, this.#rules] = [this.#total + 1, paidUntil, undefined];
    return true;
  }
}

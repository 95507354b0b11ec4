/** Seals the moments of one mounted branch. */
import {
  type Displaced,
  type Edit,
  isFile,
  type Link,
  NO_EPOCH,
  type StoreEvent,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { isOutOfSpace } from '../../system/errors.js';
import { RateLimit } from '../../system/rate-limit.js';
import type { Live } from '../../vfs/live.js';
import { Excluded } from '../exclusions/excluded.js';
import type { LiveClasses } from '../live-classes.js';

export const MAX_VERSION_BYTES = 1 << 20;
/** A little under a second, since a timer can be late. */
const INTERVAL_MS = 900;
/** A program that rewrites a file without end must not push out all other moments. */
const [BURST, PER_SECOND] = [5000, 10];
/** Git removes a draft for each object that it writes, and should not wait for the rules to be read. */
const GIT_OBJECT = /(^|\/)\.git\/objects\//;

export class MomentRecorder {
  readonly #rate = new RateLimit(BURST, PER_SECOND);
  #timer: NodeJS.Timeout | undefined;
  #unobserve: (() => void) | undefined;
  /** When a rollback last changed the tree, which leaves no time in the store. */
  #switchedAt = 0;

  constructor(
    private readonly live: Live,
    private readonly classes: LiveClasses,
    private readonly isOn: () => boolean,
  ) {}

  /** A server that died has left its last changes unsealed. */
  start(): void {
    const { store, branch } = this.live;
    if (branch.fork?.throwaway) return;
    this.#unobserve ??= store.observe((event) => this.#observe(event));
    if (store.moments.on(branch).length === 0 || this.#isOnAnotherLine()) this.#switchedAt = Date.now();
    this.seal();
  }

  stop(): void {
    this.seal();
    this.#unobserve?.();
    this.#unobserve = undefined;
  }

  /** Makes the live tree a moment, unless it is one. A full disk costs only that moment. */
  seal(): void {
    const { store, branch } = this.live;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#unobserve || !this.isOn() || this.#isSealed()) return;
    const [seconds = 0, nanoseconds = 0] = branch.changedAt ?? [];
    try {
      store.moments.seal(branch, Math.max(seconds * 1000 + Math.floor(nanoseconds / 1e6), this.#switchedAt));
    } catch (err) {
      if (!isOutOfSpace(err)) store.log.warn({ err }, 'cannot seal a moment');
    }
  }

  /** Seals if this edit would take from its path an unsaved version of a small file that matters. */
  beforeEdit(edit: Edit): void {
    const lost = this.#unobserve && edit.displaces();
    if (lost && this.isOn() && this.#isWorthKeeping(lost) && this.#rate.take()) this.seal();
  }

  #isWorthKeeping(lost: Displaced): boolean {
    const { store, branch, head } = this.live;
    const file = head.find(lost.ino);
    if (!file || !isFile(file) || file.size === 0 || file.size > MAX_VERSION_BYTES) return false;
    if (lost.by !== 'unlink' && lost.by >= file.size) return false;
    if (store.branches.lastChangeOf(branch, lost.ino) <= (store.moments.on(branch).at(-1)?.epoch ?? NO_EPOCH))
      return false;
    const links = lost.by === 'unlink' ? [[lost.directory, lost.name] satisfies Link] : file.links;
    return links.some((link) => this.#matters(head.pathOfLink(link)));
  }

  #matters(path: ByteString): boolean {
    if (GIT_OBJECT.test(path)) return false;
    const found = this.classes.classify(path, false);
    // An ignored file by itself, such as `.env`, has no other copy.
    const matters = found.kind === 'source' || (found.kind === 'ignored' && found.root === path);
    return matters && !Excluded.of(this.live.store)?.covers(path, false);
  }

  #isOnAnotherLine(): boolean {
    const { store, branch } = this.live;
    return !store.epochs.sees(branch.head, store.moments.on(branch).at(-1)!.epoch);
  }

  #isSealed(): boolean {
    const { store, branch } = this.live;
    const latest = store.moments.on(branch).at(-1)?.epoch ?? Infinity;
    for (const epoch of store.epochs.lineage(branch.head))
      if (epoch <= latest || store.epochs.hasChanges(epoch)) return epoch === latest;
    return false;
  }

  #observe(event: StoreEvent): void {
    const { type } = event;
    if ((type !== 'edit' && type !== 'apply' && type !== 'rollback') || event.branch !== this.live.branch.id)
      return;
    if (type === 'rollback') this.#switchedAt = Date.now();
    this.#timer ??= setTimeout(() => this.seal(), INTERVAL_MS).unref();
  }
}

import {
  type Branch,
  Edit,
  type Ino,
  type Inode,
  type Link,
  NO_EPOCH,
  NO_SESSION,
  type SessionNumber,
  type Store,
  UNKNOWN_SESSION,
  type View,
} from '../store/index.js';
import { FsError } from '../system/errors.js';
import { NO_TAG, type Tag, tagOf } from '../system/tags.js';
import type { Adjustments } from './fork/adjustments.js';
import {
  type Arrivals,
  type Caches,
  type Caller,
  type Guard,
  NO_CACHES,
  NO_PROCESS,
  unlessWaiting,
} from './types.js';

const RELEASE_AFTER_MS = 50;
const RELEASE_BATCH = 1000;

/** One branch as a mount sees it: the open epoch, and the inodes that have left it but are still in use. */
export class Live {
  caches: Caches = NO_CACHES;
  guard: Guard | undefined;
  /** Only a fork has these. */
  adjustments: Adjustments | undefined;
  /** Only a new clone has these. */
  arrivals: Arrivals | undefined;
  /** When a process or a command last used it, by `performance.now`. */
  usedAt = performance.now();
  /** Called before a process changes an inode, once the workspace has sessions. It may seal the open epoch. */
  beforeChange: ((ino: Ino, writer: SessionNumber, losesName: boolean) => void) | undefined;
  /** Called before each edit of a process's. It may seal the open epoch. */
  beforeEdit: ((edit: Edit) => void) | undefined;
  /** Called with the inodes that a rollback or an application has changed, while it is being settled. */
  onSwitch: ((before: View, inos: Ino[]) => void) | undefined;
  /** A command calls this in a long loop that cannot await. Other branches may then change, and use new inode numbers. */
  serveOthers: () => void = () => {};
  /** Files whose size the kernel may have wrong, since a rollback changed them while it held them. */
  readonly resized = new Set<Ino>();
  /** Set after a takeover, when `resized` is incomplete. */
  anyResized = false;
  /** Names that a rename gave out while the kernel's idea of its source may have been stale. */
  readonly staleNames: Link[] = [];
  /** How many switches file watchers are still being told of. */
  echoing = 0;
  #head: View;
  #forgotten = new Set<Ino>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    readonly store: Store,
    readonly branch: Branch,
    /** Where it is mounted, or would be. */
    readonly root?: string,
  ) {
    this.#head = store.view(branch.head);
  }

  get head(): View {
    if (this.#head.epoch !== this.branch.head) this.#head = this.store.view(this.branch.head);
    return this.#head;
  }

  get limbo(): View {
    return this.store.view(this.branch.limbo);
  }

  /** The state that the kernel may still be caching, while a rollback is being announced to it. */
  get former(): View | undefined {
    return this.branch.former === NO_EPOCH ? undefined : this.store.view(this.branch.former);
  }

  /** The view that holds an inode for which the kernel has a node id. */
  locate(ino: Ino): View {
    if (this.head.find(ino)) return this.head;
    const view = [this.limbo, this.former].find((candidate) => candidate?.find(ino));
    if (!view) throw new FsError('ESTALE');
    return view;
  }

  /** An inode that is about to be changed. One that a rollback has just taken away is first put in limbo. */
  writable(ino: Ino): Inode {
    const view = this.locate(ino);
    if (view.epoch !== this.branch.former) return this.shown(view, ino);
    this.adopt([ino]);
    return this.shown(this.limbo, ino);
  }

  /** An inode as processes see it. */
  shown(view: View, ino: Ino): Inode {
    const inode = view.inode(ino);
    return this.adjustments ? this.adjustments.inode(view, ino, inode) : inode;
  }

  /** Throws if a rule keeps the caller from this edit. Returns the caller's tag. */
  check({ pid }: Caller, edit: Edit): Tag {
    unlessWaiting(this.arrivals?.all());
    const { sessions } = this.store;
    const tag = pid !== NO_PROCESS && (sessions.count > 0 || sessions.rules) ? tagOf(pid) : NO_TAG;
    this.guard?.check(edit, tag);
    return tag;
  }

  edit(caller: Caller, edit: Edit): void {
    const { store, branch, beforeChange, adjustments } = this;
    const { sessions } = store;
    const { pid, request, repliesFirst } = caller;
    const tag = this.check(caller, edit);
    const session = pid === NO_PROCESS ? UNKNOWN_SESSION : (sessions.tagged(tag)?.number ?? NO_SESSION);
    if (beforeChange && sessions.count > 0)
      edit.forEachChanged((ino, losesName) => beforeChange(ino, session, losesName));
    this.beforeEdit?.(edit);
    if (!adjustments && repliesFirst) return store.editLater(branch, edit, session, request);
    if (!adjustments) return store.edit(branch, edit, session, request);
    adjustments.around(
      edit.touches(),
      session,
      (ino) => this.locate(ino),
      () => store.edit(branch, edit, session, request),
    );
  }

  /** Whether a server that died had applied this request. */
  hasApplied(request: number): boolean {
    return this.store.branches.hasApplied(this.branch, request);
  }

  /** Keeps inodes that a rollback took away usable for whoever has them open. */
  adopt(inos: readonly Ino[]): void {
    const edit = new Edit();
    for (const ino of inos) edit.adopt(ino, this.branch.former);
    this.store.edit(this.branch, edit);
    for (const ino of inos) this.forget(ino);
  }

  /** Drops from limbo the files that are back in the tree, so that it never holds an outdated copy. */
  revive(inos: readonly Ino[]): void {
    this.#release(inos);
  }

  /**
   * The kernel may have let go of this inode. It is asked later, in a batch. Asking needs no count of
   * look-ups, which would take memory for every cached inode and be lost in a takeover.
   */
  forget(ino: Ino): void {
    this.#forgotten.add(ino);
    this.#timer ??= setTimeout(() => {
      this.releaseForgotten().catch((err: unknown) =>
        this.store.log.warn({ err }, 'cannot release unlinked files'),
      );
    }, RELEASE_AFTER_MS).unref();
  }

  /** After a takeover, when some of the kernel's notices died with the old server. */
  async reviewLimbo(): Promise<void> {
    for await (const inos of this.store.inLimbo(this.branch)) {
      for (const ino of inos) this.forget(ino);
    }
  }

  async releaseForgotten(): Promise<void> {
    const forgotten = [...this.#forgotten];
    this.close();
    for (let at = 0; at < forgotten.length; at += RELEASE_BATCH) {
      const batch = forgotten.slice(at, at + RELEASE_BATCH);
      const orphans = batch.filter((ino) => this.#isReleasable(ino));
      const asked = [...new Set([...orphans, ...batch.filter((ino) => this.resized.has(ino))])];
      const held = await this.caches.held(asked);
      for (const ino of asked) if (!held.has(ino)) this.resized.delete(ino);
      this.#release(orphans.filter((ino) => !held.has(ino)));
    }
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#forgotten = new Set();
  }

  #release(inos: readonly Ino[]): void {
    const edit = new Edit();
    for (const ino of inos) if (this.#isReleasable(ino)) edit.release(ino);
    this.store.edit(this.branch, edit);
  }

  /** A directory that has come back keeps its record in limbo, which holds its generation. */
  #isReleasable(ino: Ino): boolean {
    const inode = this.limbo.find(ino);
    return inode !== undefined && !(inode.generation > 0 && this.head.find(ino));
  }
}

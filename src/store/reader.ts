import { EpochfsError, tolerating } from '../system/errors.js';
import { breathe, type Requester } from '../system/tasks.js';
import type { Checkpoints } from './checkpoints.js';
import type { Engine } from './engine.js';
import type { Exclusions } from './exclusions.js';
import type { PinSet } from './gc/pins.js';
import type { Survivors } from './gc/survivors.js';
import { type Edit, MUTATIONS } from './journal/edit.js';
import type { Moments } from './moments.js';
import type { Sessions } from './sessions.js';
import type { Epochs } from './tree/epoch-tree.js';
import { type Checkpoint, type Epoch, type Ino, type Link, NO_EPOCH, type SessionNumber } from './types.js';
import type { View } from './view.js';

/** What one epoch did to one inode. */
export interface Revision {
  ino: Ino;
  writers: readonly SessionNumber[];
  /** Its names after that epoch, and before. */
  links: Link[];
}

/**
 * Whatever reads history across an `await` does so through a reader. Until that is closed, each epoch that
 * it has pinned keeps its whole tree and its ancestors, even if its checkpoint is deleted. Collection goes
 * on meanwhile, and may move any data, since a read finds its bytes afresh each time.
 */
export class Reader {
  readonly epochs: Epochs;
  readonly checkpoints: Checkpoints;
  readonly moments: Moments;
  readonly exclusions: Exclusions;
  readonly sessions: Sessions;
  /** If this is set, it refuses every epoch but this one and those below it. */
  floor: Epoch | undefined;
  readonly #engine: Engine;
  readonly #survivors: Survivors;
  readonly #pinned: PinSet;
  readonly #endings: (() => void)[] = [];
  #isWide = false;

  constructor(
    engine: Engine,
    survivors: Survivors,
    tables: Pick<Reader, 'checkpoints' | 'moments' | 'exclusions' | 'sessions'>,
    readonly requester: Requester,
  ) {
    this.epochs = engine.state.epochs;
    ({
      checkpoints: this.checkpoints,
      moments: this.moments,
      exclusions: this.exclusions,
      sessions: this.sessions,
    } = tables);
    this.#engine = engine;
    this.#survivors = survivors;
    this.#pinned = survivors.pins.open();
  }

  /** Call it in the tick in which the epoch was found. One that may already have lost part of its tree is refused. */
  pin(epoch: Epoch): Epoch {
    if (epoch === NO_EPOCH) return epoch;
    if (this.floor !== undefined && !this.epochs.sees(epoch, this.floor))
      throw new EpochfsError(
        'PROTECTED',
        'this fork hides paths, so it cannot read states from outside it',
        'run the command in the directory that the fork came from',
      );
    if (!this.#survivors.has(epoch) && !this.#survivors.isKept(epoch))
      throw new EpochfsError(
        'CHECKPOINT_NOT_FOUND',
        'checkpoint not found: it has just been deleted',
        '`epochfs list` shows the checkpoints',
      );
    this.#survivors.pins.add(this.#pinned, epoch);
    return epoch;
  }

  get pinned(): Epoch[] {
    return [...this.#pinned.epochs];
  }

  /** Makes an epoch that is on no branch, by an edit of a pinned one, and pins it. Unless it is named, it goes with the reader. */
  graft(parent: Epoch, edit: Edit): Epoch {
    const [engine, child] = [this.#engine, this.#engine.state.counters.nextEpoch];
    this.requireUnpurged();
    engine.claimRoomFor(edit);
    engine.commit(['graft', this.pin(parent), child, engine.now(), edit[MUTATIONS]]);
    this.#survivors.pins.add(this.#pinned, child);
    return child;
  }

  /** Adds to a pinned graft, and so to all epochs below it. None of those may have changed an inode that the edit changes. */
  extend(graft: Epoch, edit: Edit): void {
    if (edit.isEmpty) return;
    this.#engine.claimRoomFor(edit);
    this.#engine.commit(['extend', this.pin(graft), this.#engine.now(), edit[MUTATIONS]]);
  }

  /** Lets the store cache more until it is closed, for work that reads each changed inode several times. */
  widenCaches(): void {
    if (!this.#isWide) this.onClose(this.#engine.database.resizeCaches('wide'));
    this.#isWide = true;
  }

  /** Makes the store cache less until it is closed, for work that reads all of a large tree once. */
  narrowCaches(): void {
    this.onClose(this.#engine.database.resizeCaches('narrow'));
  }

  onClose(end: () => void): void {
    this.#endings.push(end);
  }

  /** The checkpoints that the floor leaves it. */
  readable(): Checkpoint[] {
    const { floor, epochs } = this;
    return this.checkpoints.all().filter(({ epoch }) => floor === undefined || epochs.sees(epoch, floor));
  }

  /** Pins the epoch too. */
  view(epoch: Epoch): View {
    return this.#engine.treeAt(this.pin(epoch)).readFor(this.requester);
  }

  /**
   * The inodes that may differ between two epochs, which it pins. The cost follows their number, not the tree.
   * Collection may thin the epochs between them meanwhile, but it keeps each version that either end sees.
   */
  async changedBetween(a: Epoch, b: Epoch): Promise<Set<Ino>> {
    const { epochs, inodes } = this.#engine.state;
    const changed = new Set<Ino>();
    for await (const inos of inodes.changedInAny(epochs.changesBetween(this.pin(a), this.pin(b)))) {
      this.requester.check();
      for (const ino of inos) changed.add(ino);
    }
    return changed;
  }

  /** The epoch that wrote the version of an inode that `epoch` sees, or its removal. */
  lastChangeOf(epoch: Epoch, ino: Ino): Epoch {
    return this.#engine.state.inodes.sourceOf(epoch, ino);
  }

  /** The epochs that have a version of an inode, on any line, oldest first. */
  changesOf(ino: Ino): Epoch[] {
    return this.#engine.state.inodes.epochsOf(ino);
  }

  /** Whether any version of an inode, on any line, is a hard link. */
  hasHadSeveralNames(ino: Ino): boolean {
    const { inodes } = this.#engine.state;
    return inodes.epochsOf(ino).some((epoch) => (inodes.version(epoch, ino).value?.links.length ?? 0) > 1);
  }

  /** Who changed an inode on the way from an ancestor to `epoch`. */
  writersBetween(ancestor: Epoch, epoch: Epoch, ino: Ino): SessionNumber[] {
    const { inodes } = this.#engine.state;
    const sources = [...inodes.sourcesBetween(epoch, ancestor, ino)];
    return [...new Set(sources.flatMap((source) => inodes.version(source, ino).writers))];
  }

  /** The epochs that have a version of one of these inodes, or of one that has ever had one of these names. */
  epochsTouching(inos: Ino[], links: Link[]): Set<Epoch> {
    const { inodes } = this.#engine.state;
    const named = links.flatMap(([directory, name]) =>
      inodes.epochsOf(directory).flatMap((epoch) => {
        const tree = this.#engine.treeAt(epoch);
        const inode = tree.find(directory);
        // A version that no kept state sees may have lost its pages.
        return (inode && tolerating(['STORE_DAMAGED'], () => tree.child(inode, name))) ?? [];
      }),
    );
    return new Set([...new Set([...inos, ...named])].flatMap((ino) => inodes.epochsOf(ino)));
  }

  /**
   * Visits what an ancestor of a pinned epoch wrote. Collection passes the writers of a version that it
   * erases on to the later ones, so whoever goes through the epochs oldest first misses no writer.
   */
  async visitRevisions(epoch: Epoch, visit: (revision: Revision) => void): Promise<void> {
    const { epochs, inodes } = this.#engine.state;
    for await (const inos of inodes.changedIn(epoch)) {
      for (const ino of inos) {
        this.requester.check();
        const version = inodes.sourceOf(epoch, ino) === epoch ? inodes.version(epoch, ino) : undefined;
        if (version?.writers.length) {
          const before = inodes.get(epochs.parentOf(epoch), ino);
          visit({
            ino,
            writers: version.writers,
            links: [...(version.value?.links ?? []), ...(before?.links ?? [])],
          });
        }
        await breathe();
      }
    }
  }

  /** No pin holds against a purge. This throws if one has changed a pinned tree, since what was read may be a mixture. */
  requireUnpurged(): void {
    if (this.#pinned.purged)
      throw new EpochfsError(
        'INTERRUPTED',
        'a purge has changed the state that was being read',
        'run the command again',
      );
  }

  close(): void {
    const survivors = this.#survivors;
    survivors.pins.close(this.#pinned);
    for (const end of this.#endings.splice(0)) end();
    if ([...this.#pinned.epochs].some((epoch) => !survivors.has(epoch) && !survivors.isKept(epoch)))
      this.#engine.emit({ type: 'abandoned' });
  }
}

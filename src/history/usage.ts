/** Which checkpoints and directories hold the space, in bytes of file data before deduplication and compression. */
import { rangesOf } from '../store/collect/liveness.js';
import { type Range, sizeOf, subtract, union } from '../store/ranges.js';
import type { Store } from '../store/store.js';
import { type Epoch, type Ino, isFile } from '../store/types.js';
import type { ByteString } from '../system/bytes.js';
import { breathe } from '../system/tasks.js';

export interface Held {
  /** What the live tree has. */
  live: number;
  /** What only checkpoints and forks have. */
  history: number;
}

export interface Share {
  /** What was written since the checkpoint before, and is still kept. */
  added: number;
  /** What deleting this checkpoint alone would free. */
  exclusive: number;
}

interface Kept {
  epoch: Epoch;
  /** The topmost kept epochs that see this version. */
  seers: Epoch[];
  ranges: Range[];
}

function outside(ranges: Range[], others: Range[]): number {
  return sizeOf(subtract(ranges, others));
}

/** The bytes that two or more of the versions use. */
function sharedBy(versions: Kept[]): Range[] {
  const shared: Range[] = [];
  let reach = 0;
  for (const [start, end] of versions.flatMap(({ ranges }) => ranges).sort((a, b) => a[0] - b[0])) {
    if (start < reach) shared.push([start, Math.min(end, reach)]);
    reach = Math.max(reach, end);
  }
  return union(shared);
}

/** This reads the whole index, and no file data. */
export class Usage {
  readonly directories = new Map<ByteString, Held>();
  readonly checkpoints = new Map<Epoch, Share>();

  private constructor(
    private readonly store: Store,
    private readonly present: Epoch,
    private readonly depth: number,
  ) {}

  /** Each path is counted in itself and in the directories above it, down to `depth` components. */
  static async measure(store: Store, present: Epoch, depth: number): Promise<Usage> {
    const usage = new Usage(store, present, depth);
    for await (const inos of store.state.streams.inos()) for (const ino of inos) await usage.#add(ino);
    return usage;
  }

  async #add(ino: Ino): Promise<void> {
    const { store } = this;
    const versions = await this.#versionsOf(ino);
    if (versions.length === 0) return;
    const all = sizeOf(union(versions.flatMap(({ ranges }) => ranges)));
    const live = store.view(this.present).find(ino)?.allocated;
    const seer = versions.at(-1)!.seers[0]!;
    const home =
      live !== undefined ? this.present : store.state.isOpen(seer) ? store.state.epochs.parentOf(seer) : seer;
    this.#addToPath(store.view(home).pathOf(ino), live ?? 0, Math.max(all - (live ?? 0), 0));
    const [shared, byEpoch] = [
      sharedBy(versions),
      new Map(versions.map((version) => [version.epoch, version])),
    ];
    for (const { epoch, seers, ranges } of versions) {
      const earlier = byEpoch.get(store.state.inodes.sourceOf(store.state.epochs.parentOf(epoch), ino));
      const share = this.checkpoints.get(seers[0]!) ?? { added: 0, exclusive: 0 };
      share.added += outside(ranges, earlier?.ranges ?? []);
      const below = store.state.epochs
        .childrenOf(seers[0]!)
        .flatMap((child) => store.collector.roots.nearest(child));
      if (seers.length === 1 && !below.some((root) => store.state.inodes.sourceOf(root, ino) === epoch))
        share.exclusive += outside(ranges, shared);
      this.checkpoints.set(seers[0]!, share);
    }
  }

  async #versionsOf(ino: Ino): Promise<Kept[]> {
    const { store } = this;
    const { state } = store;
    const versions: Kept[] = [];
    for (const epoch of state.inodes.epochsOf(ino)) {
      await breathe();
      const seers = store.collector.roots
        .nearest(epoch)
        .filter((root) => state.inodes.sourceOf(root, ino) === epoch);
      const inode = seers.length > 0 && !state.isOpen(epoch) ? state.inodes.get(epoch, ino) : undefined;
      if (inode && isFile(inode) && inode.links.length > 0)
        versions.push({ epoch, seers, ranges: union([...rangesOf({ state, store }, epoch, inode.root)]) });
    }
    return versions;
  }

  #addToPath(path: ByteString, live: number, history: number): void {
    const names = path.split('/');
    for (let depth = 0; depth <= Math.min(this.depth, names.length); depth++) {
      const key = names.slice(0, depth).join('/');
      const held = this.directories.get(key) ?? { live: 0, history: 0 };
      this.directories.set(key, { live: held.live + live, history: held.history + history });
    }
  }
}

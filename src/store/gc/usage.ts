/** Which checkpoints and directories hold the space, in bytes of file data before deduplication and compression. */
import type { ByteString } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { type Range, sizeOf, subtract, union } from '../data/ranges.js';
import type { Engine } from '../engine.js';
import { type Epoch, type Ino, isFile } from '../types.js';
import type { View } from '../view.js';
import { rangesOf } from './liveness.js';
import { Survivors } from './survivors.js';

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
  holders: Epoch[];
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

export interface Usage {
  directories: Map<ByteString, Held>;
  checkpoints: Map<Epoch, Share>;
}

/** Called for each file that has old versions, with their size. */
export type OnHistory = (path: ByteString, bytes: number) => void;

class Tally implements Usage {
  readonly directories = new Map<ByteString, Held>();
  readonly checkpoints = new Map<Epoch, Share>();
  /** A view remembers the paths of its directories. */
  readonly #views = new Map<Epoch, View>();

  constructor(
    private readonly engine: Engine,
    private readonly survivors: Survivors,
    private readonly present: View,
    private readonly depth: number,
    private readonly onHistory: OnHistory,
  ) {}

  async add(ino: Ino): Promise<void> {
    const { engine } = this;
    const live = this.present.find(ino)?.allocated;
    const versions = await this.#versionsOf(ino);
    if (versions.length === 0) return;
    const all = sizeOf(union(versions.flatMap(({ ranges }) => ranges)));
    const holder = versions.at(-1)!.holders[0]!;
    const home =
      live !== undefined
        ? this.present.epoch
        : engine.state.isOpen(holder)
          ? engine.state.epochs.parentOf(holder)
          : holder;
    this.#addToPath(this.#viewAt(home).pathOf(ino), live ?? 0, Math.max(all - (live ?? 0), 0));
    const [shared, byEpoch] = [
      sharedBy(versions),
      new Map(versions.map((version) => [version.epoch, version])),
    ];
    for (const { epoch, holders, ranges } of versions) {
      const earlier = byEpoch.get(engine.state.inodes.sourceOf(engine.state.epochs.parentOf(epoch), ino));
      const share = this.checkpoints.get(holders[0]!) ?? { added: 0, exclusive: 0 };
      share.added += outside(ranges, earlier?.ranges ?? []);
      const below = engine.state.epochs
        .childrenOf(holders[0]!)
        .flatMap((child) => this.survivors.nearest(child));
      if (
        holders.length === 1 &&
        !below.some((survivor) => engine.state.inodes.sourceOf(survivor, ino) === epoch)
      )
        share.exclusive += outside(ranges, shared);
      this.checkpoints.set(holders[0]!, share);
    }
  }

  #viewAt(epoch: Epoch): View {
    if (!this.#views.has(epoch)) this.#views.set(epoch, this.engine.treeAt(epoch));
    return this.#views.get(epoch)!;
  }

  async #versionsOf(ino: Ino): Promise<Kept[]> {
    const { engine } = this;
    const { state } = engine;
    const versions: Kept[] = [];
    for (const epoch of state.inodes.epochsOf(ino)) {
      await breathe();
      const holders = this.survivors
        .nearest(epoch)
        .filter((survivor) => state.inodes.sourceOf(survivor, ino) === epoch);
      const inode = holders.length > 0 && !state.isOpen(epoch) ? state.inodes.get(epoch, ino) : undefined;
      if (inode && isFile(inode) && !inode.dropped && inode.links.length > 0)
        versions.push({ epoch, holders, ranges: union([...rangesOf({ state, engine }, epoch, inode.root)]) });
    }
    return versions;
  }

  #addToPath(path: ByteString, live: number, history: number): void {
    if (history > 0) this.onHistory(path, history);
    const names = path.split('/', this.depth);
    for (let depth = 0; depth <= names.length; depth++) {
      const key = names.slice(0, depth).join('/');
      const held = this.directories.get(key) ?? { live: 0, history: 0 };
      this.directories.set(key, { live: held.live + live, history: held.history + history });
    }
  }
}

/** Reads the whole index, and no file data. What only moments or a reader keep is left out. Collection must be paused. */
export async function measureUsage(
  engine: Engine,
  present: View,
  depth: number,
  onHistory: OnHistory,
): Promise<Usage> {
  const tally = new Tally(engine, Survivors.lasting(engine.state), present, depth, onHistory);
  for await (const inos of engine.state.streams.inos()) for (const ino of inos) await tally.add(ino);
  return tally;
}

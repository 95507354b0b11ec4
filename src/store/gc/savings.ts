/** What deleting checkpoints would free on the disk, with deduplication and compression as far as they have got. */
import { breathe } from '../../system/tasks.js';
import type { ChunkId } from '../data/pack.js';
import { type Range, union } from '../data/ranges.js';
import { isChunk, type Piece } from '../data/streams.js';
import type { Engine } from '../engine.js';
import { type Epoch, type Ino, isFile, MAIN, NO_EPOCH } from '../types.js';
import { rangesOf } from './liveness.js';
import { Survivors } from './survivors.js';

/** A thing's rank is the number of the group with which it goes. These stay after all of them, or are garbage already. */
const [STAYS, DEAD] = [Infinity, -1];
const REMEMBERED_RANKS = 10_000;

class Savings {
  readonly bytes: number[];
  readonly #ranks = new Map<Epoch, number>();
  readonly #survivors: Survivors;
  /** Files that were written together have their versions in the same epochs, and so have the same ranks. */
  readonly #known = new Map<string, number[]>();
  /** The chunks that have several uses, until all of those have been met. */
  readonly #shared = new Map<ChunkId, { uses: number; rank: number }>();

  constructor(
    private readonly engine: Engine,
    groups: Epoch[][],
  ) {
    this.bytes = groups.map(() => 0);
    this.#survivors = Survivors.lasting(engine.state);
    groups.forEach((epochs, rank) => epochs.forEach((epoch) => this.#ranks.set(epoch, rank)));
  }

  /** The epochs between the checkpoints and the live tree. An inode that none of them changed is the same in all. */
  epochs(): Set<Epoch> {
    const { state } = this.engine;
    const found = new Set<Epoch>();
    let previous = state.branch(MAIN).head;
    for (const epoch of this.#ranks.keys()) {
      for (const passed of state.epochs.between(previous, epoch)) found.add(passed);
      previous = epoch;
    }
    return found;
  }

  async add(ino: Ino): Promise<void> {
    const { inodes, streams } = this.engine.state;
    const epochs = inodes.epochsOf(ino);
    const ranks = await this.#ranksOf(epochs);
    if (ranks.every((rank) => rank === STAYS || rank === DEAD)) return;
    const pieces = new Map<number, [Piece, number]>();
    for (const [at, epoch] of epochs.entries()) {
      await breathe();
      const rank = ranks[at]!;
      for (const piece of rank === DEAD ? [] : streams.piecesOver(ino, this.#rangesOf(epoch, ino)))
        pieces.set(piece[0], [piece, Math.max(rank, pieces.get(piece[0])?.[1] ?? DEAD)]);
    }
    for (const [piece, rank] of pieces.values()) if (rank !== STAYS) this.#count(piece, rank);
  }

  #rangesOf(epoch: Epoch, ino: Ino): Range[] {
    const { engine } = this;
    const { state } = engine;
    const holder = this.#survivors.survivorSeeing(state.inodes, epoch, ino);
    const inode = holder === undefined ? undefined : state.inodes.get(holder, ino);
    return inode && isFile(inode) && !inode.dropped
      ? union([...rangesOf({ state, engine }, holder!, inode.root)])
      : [];
  }

  #count(piece: Piece, rank: number): void {
    if (!isChunk(piece)) return void (this.bytes[rank]! += piece[1]);
    const chunk = this.engine.state.chunks.get(piece[2]);
    const met = this.#shared.get(piece[2]) ?? { uses: 0, rank };
    [met.uses, met.rank] = [met.uses + 1, Math.max(met.rank, rank)];
    if (met.uses < chunk.uses) return void this.#shared.set(piece[2], met);
    this.#shared.delete(piece[2]);
    this.bytes[met.rank]! += chunk.stored;
  }

  async #ranksOf(versions: Epoch[]): Promise<number[]> {
    const key = versions.join();
    if (this.#known.size > REMEMBERED_RANKS) this.#known.clear();
    if (!this.#known.has(key)) {
      const [all, ranks] = [new Set(versions), [] as number[]];
      for (const epoch of versions) {
        ranks.push(this.#rankOfVersion(epoch, all));
        await breathe();
      }
      this.#known.set(key, ranks);
    }
    return this.#known.get(key)!;
  }

  /** A version goes with the last of the trees that see it: those below it, as far as the next version. */
  #rankOfVersion(epoch: Epoch, versions: Set<Epoch>): number {
    let rank = DEAD;
    for (const below = [epoch]; below.length > 0 && rank !== STAYS;) {
      const at = below.pop()!;
      rank = Math.max(rank, this.#rankOfTree(at));
      for (const child of this.engine.state.epochs.childrenOf(at))
        if (!versions.has(child)) below.push(child);
    }
    return rank;
  }

  /** A boundary goes with the checkpoint before it, if not sooner. */
  #rankOfTree(epoch: Epoch): number {
    const { checkpoints, epochs } = this.engine.state;
    if (!this.#survivors.has(epoch)) return DEAD;
    let at = epoch;
    if (epochs.boundaryAt(epoch)) while (at !== NO_EPOCH && !checkpoints.at(at)) at = epochs.parentOf(at);
    return this.#ranks.get(at) ?? STAYS;
  }
}

/** Reads what those checkpoints changed in the index, and no file data. Moments, which go first, and readers' pins are left out. Collection must be paused. */
export async function measureSavings(engine: Engine, groups: Epoch[][]): Promise<number[]> {
  const [savings, seen] = [new Savings(engine, groups), new Set<Ino>()];
  for (const epoch of savings.epochs()) {
    for await (const inos of engine.state.inodes.changedIn(epoch)) {
      for (const ino of inos) {
        if (seen.size < seen.add(ino).size) await savings.add(ino);
        await breathe();
      }
    }
  }
  return savings.bytes;
}

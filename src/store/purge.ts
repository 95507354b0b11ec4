import type { ByteString } from '../system/bytes.js';
import type { ChunkId } from './data/pack.js';
import type { Collected, Collector } from './gc/collector.js';
import type { Job } from './gc/job.js';
import { findToPurge, holdersOf, pathsEverOf, type PurgeTargets } from './gc/purge-search.js';
import type { Ino } from './types.js';

/** The stages of one purge, in order. No other collection runs between them. */
export class Purge {
  readonly #collector: Collector;
  readonly #job: Job;
  readonly #chunks = new Set<ChunkId>();

  constructor(collector: Collector, job: Job) {
    this.#collector = collector;
    this.#job = job;
  }

  /** Packs everything, because only chunks can be recognised at other paths. */
  async prepare(): Promise<void> {
    await this.#collector.collect({ ...this.#job, effort: 'complete' });
  }

  /** Everything that these paths name, or have named in any state that is kept. */
  find(paths: ByteString[]): Promise<PurgeTargets> {
    return findToPurge(this.#job, paths);
  }

  /** Takes the targets out of every epoch, and interrupts the readers of those. They must have left the live trees. */
  async erase(targets: PurgeTargets): Promise<void> {
    const { engine, state, survivors } = this.#job;
    // Writers may have added to a directory, or moved one out of it, until it was removed.
    const late = await findToPurge(this.#job, [], targets);
    const both = (kind: 'directories' | 'files'): Ino[] => [...new Set([...targets[kind], ...late[kind]])];
    for (const ino of targets.files) for (const id of state.streams.chunksOf(ino)) this.#chunks.add(id);
    engine.commit([
      'purge',
      { entries: targets.entries, directories: both('directories'), files: both('files') },
    ]);
    survivors.pins.markPurged([...targets.epochs, ...late.epochs]);
  }

  /** Leaves no dead byte in any file. */
  collect(): Promise<Collected> {
    return this.#collector.collect(this.#job);
  }

  /** For each inode that still has some of the erased bytes, its paths. It has none if it is only open. */
  async holders(): Promise<ByteString[][]> {
    return (await holdersOf(this.#job, this.#chunks)).map((ino) => pathsEverOf(this.#job, ino));
  }
}

import fs from 'node:fs';
import { join } from 'node:path';
import { syncPath } from '../system/durable.js';
import { breathe } from '../system/tasks.js';
import type { ChunkId, StoredChunk, Written } from './data/pack.js';
import type { Engine } from './engine.js';
import { NotFetched } from './errors.js';
import { type Ino, isDirectory, isFile, ROOT } from './types.js';
import type { View } from './view.js';

/** The chunks that pulled checkpoints name, and that are still on a remote. A read of one throws `NotFetched`. */
export class AbsentData {
  /** Resolves when the store has the chunk. Whoever knows the remotes sets it. */
  fetch = (chunk: ChunkId): Promise<void> => Promise.reject(new NotFetched(chunk));
  /** Where fetched packs are written. What a crash left there may be removed. */
  readonly incoming: string;
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.incoming = join(engine.directory, 'incoming');
  }

  get bytes(): number {
    return this.#engine.state.counters.absentBytes ?? 0;
  }

  has(chunk: ChunkId): boolean {
    return this.#engine.state.chunks.isAbsent(chunk);
  }

  /** Undefined for a chunk that the store has never heard of. */
  lengthOf(chunk: ChunkId): number | undefined {
    return this.#engine.state.chunks.find(chunk)?.length;
  }

  /** Runs a read again after each fetch, so it must change nothing. */
  async fetching<T>(read: () => T): Promise<T> {
    for (;;) {
      try {
        return read();
      } catch (error) {
        if (!(error instanceof NotFetched)) throw error;
        await this.fetch(error.chunk);
      }
    }
  }

  /** A chunk as a pack holds it. */
  stored(chunk: ChunkId): StoredChunk {
    return this.#engine.state.chunks.stored(chunk);
  }

  inFile(view: View, ino: Ino): ChunkId[] {
    const inode = this.bytes > 0 ? view.inode(ino) : undefined;
    const pieces = inode && isFile(inode) && !inode.dropped ? view.pieces(ino) : [];
    return pieces.flatMap(({ chunk }) => (chunk && this.has(chunk) ? chunk : []));
  }

  /** For one file after another. The view must be pinned. */
  async *inTree(view: View): AsyncGenerator<ChunkId[]> {
    for (const pending = [ROOT]; pending.length > 0 && this.bytes > 0; await breathe()) {
      const ino = pending.pop()!;
      const inode = view.inode(ino);
      if (!isDirectory(inode)) yield this.inFile(view, ino);
      // A graft numbers its inodes in the order of their paths, which is that of the remote's packs too.
      else for (const child of view.entries(inode).sort((a, b) => b.ino - a.ino)) pending.push(child.ino);
    }
  }

  /** For one stream after another. */
  async *all(): AsyncGenerator<ChunkId[]> {
    const { streams } = this.#engine.state;
    for await (const inos of streams.inos()) {
      for (const ino of inos) {
        if (this.bytes === 0) return;
        yield streams.chunksOf(ino).filter((chunk) => this.has(chunk));
        await breathe();
      }
    }
  }

  /** Takes in a pack that was written to `directory`, and whose chunks have been checked against their ids. */
  receive(directory: string, { name, listings }: Written): void {
    const { chunks } = this.#engine.state;
    const wanted = listings.filter(([id, , , length]) => this.has(id) && this.lengthOf(id) === length);
    if (wanted.length === 0) return fs.rmSync(join(directory, name));
    if (fs.mkdirSync(chunks.directory, { recursive: true, mode: 0o700 })) syncPath(this.#engine.directory);
    fs.renameSync(join(directory, name), join(chunks.directory, name));
    syncPath(chunks.directory);
    this.#engine.commit(['fetched', name, wanted]);
  }
}

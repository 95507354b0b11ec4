/** Fetches the data of pulled checkpoints: for a read that waits, ahead of reads, or all of it. */
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RemoteThread } from '../../remote/index.js';
import type { ChunkId, Epoch, Reader, Store } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { BACKGROUND, inParallel, type Requester, within } from '../../system/tasks.js';
import type { Remote } from './remote.js';

/** A read fails after this long. The kernel asks twice, so for a moment after a failure the next fails at once. */
const [READ_WAIT_MS, FAILS_FAST_MS] = [20_000, 2000];
/** A read waits this long for a large download that has its chunk, and then makes a small one of its own. */
const JOIN_MS = 1000;
/** The records of one batch of chunks fit into the index's cache. */
export const BATCH_CHUNKS = 8192;
const [PACKS_AT_ONCE, MOST_QUEUED] = [3, 200_000];
/** A command that has missed data this often gets all that its states have. */
const PATIENT_ATTEMPTS = 6;

/** For what a caller of the filesystem waits for. The work may go on after this has failed. */
export function inTime<T>(work: Promise<T>): Promise<T> {
  const late = (): EpochfsError =>
    new EpochfsError(
      'REMOTE_UNAVAILABLE',
      `the remote has not answered in ${READ_WAIT_MS / 1000} seconds`,
      'check the network, then try again',
    );
  return within(READ_WAIT_MS, work, late);
}

export class Fetcher {
  readonly #underWay = new Map<ChunkId, Promise<unknown>>();
  readonly #directories = new WeakMap<RemoteThread, string>();
  #prefetching = Promise.resolve();
  #queued = 0;
  #threads = 0;
  #failure: { error: Error; until: number } | undefined;

  /** `sources` are the remotes that may have such data. */
  constructor(
    private readonly store: Store,
    private readonly sources: () => Remote[],
    private readonly onProgress: () => void,
  ) {
    fs.rmSync(store.absent.incoming, { recursive: true, force: true });
    store.absent.fetch = (chunk) => this.#forRead(chunk);
  }

  /** What can be had is kept, even if this fails for the rest. */
  async fetch(chunks: Iterable<ChunkId>, requester = BACKGROUND): Promise<void> {
    await this.#fromAny([...chunks], async (thread, wanted) => {
      await inParallel(await thread.call('plan', wanted), PACKS_AT_ONCE, async (group) => {
        requester.check();
        await Promise.allSettled(new Set(group.flatMap((chunk) => this.#underWay.get(chunk) ?? [])));
        await this.#download(thread, group);
      });
    });
  }

  async fetchAll(lists: AsyncIterable<ChunkId[]>, requester = BACKGROUND): Promise<void> {
    let [batch, damage] = [new Set<ChunkId>(), undefined as EpochfsError | undefined];
    const send = (): Promise<void> =>
      this.fetch(batch, requester).catch((error: EpochfsError) =>
        error.code === 'REMOTE_DAMAGED' ? void (damage = error) : Promise.reject(error),
      );
    for await (const chunks of lists) {
      for (const chunk of chunks)
        if (batch.add(chunk).size === BATCH_CHUNKS) batch = await send().then(() => new Set());
      requester.check();
    }
    await send();
    if (damage) throw damage;
  }

  /** Fetches these when their turn comes, and leaves to `fetchRest` what fails or is too much to remember. */
  prefetch(chunks: ChunkId[]): void {
    if (this.#queued > MOST_QUEUED) return;
    this.#queued += chunks.length;
    this.#prefetching = this.#prefetching
      .then(() => this.fetch(chunks))
      .finally(() => (this.#queued -= chunks.length));
    this.#prefetching.catch(() => {});
  }

  /** Resolves when the chunks that were given to `prefetch` have come, or one has failed. */
  async prefetched(): Promise<void> {
    await this.#prefetching.catch(() => {});
    this.#prefetching = Promise.resolve();
  }

  fetchTree(reader: Reader, epoch: Epoch): Promise<void> {
    return reader.requester.waitFor(
      'data from the remote',
      this.fetchAll(this.store.absent.inTree(reader.view(epoch)), reader.requester),
    );
  }

  fetchRest(requester: Requester = BACKGROUND): Promise<void> {
    return requester.waitFor('data from the remote', this.fetchAll(this.store.absent.all(), requester));
  }

  /** For a command that met absent data, and is about to start again. */
  async fetchFor(reader: Reader, chunk: ChunkId, attempt: number): Promise<void> {
    await reader.requester.waitFor('data from the remote', this.#forRead(chunk));
    await Promise.allSettled(new Set(this.#underWay.values()));
    if (attempt >= PATIENT_ATTEMPTS) for (const epoch of reader.pinned) await this.fetchTree(reader, epoch);
  }

  async #forRead(chunk: ChunkId): Promise<void> {
    if (this.#failure && performance.now() < this.#failure.until) throw this.#failure.error;
    const timers = new AbortController();
    try {
      await inTime(this.#around(chunk, timers.signal));
    } catch (error) {
      if ((error as EpochfsError).code === 'REMOTE_UNAVAILABLE')
        this.#failure = { error: error as Error, until: performance.now() + FAILS_FAST_MS };
      throw error;
    } finally {
      timers.abort();
    }
  }

  async #around(chunk: ChunkId, signal: AbortSignal): Promise<void> {
    const other = this.#underWay.get(chunk);
    if (other) await Promise.race([Promise.allSettled([other]), sleep(JOIN_MS, undefined, { signal })]);
    await this.#fromAny([chunk], async (thread) => {
      const { near, ahead } = await thread.call('around', chunk);
      const isFree = (one: ChunkId): boolean => !this.#underWay.has(one);
      const own = this.#download(thread, [chunk, ...near.filter((one) => one !== chunk && isFree(one))]);
      this.#download(thread, ahead.filter(isFree)).catch(() => {});
      // A damaged neighbour is no reason to fail.
      await own.catch((error: EpochfsError) =>
        error.code === 'REMOTE_DAMAGED' ? this.#download(thread, [chunk]) : Promise.reject(error),
      );
    });
  }

  async #fromAny(
    chunks: ChunkId[],
    fetch: (thread: RemoteThread, wanted: ChunkId[]) => Promise<void>,
  ): Promise<void> {
    const left = (): ChunkId[] => chunks.filter((chunk) => this.store.absent.has(chunk));
    let failure: Error | undefined;
    for (const remote of this.sources()) {
      const wanted = left();
      if (wanted.length > 0)
        await remote.use((thread) => fetch(thread, wanted)).catch((error: Error) => (failure ??= error));
    }
    if (left().length > 0)
      throw (
        failure ??
        new EpochfsError(
          'REMOTE_DAMAGED',
          'some of the data is missing from the remotes',
          'run `epochfs remote check`, or `epochfs pull URL` for a remote that has it',
        )
      );
  }

  async #download(thread: RemoteThread, chunks: ChunkId[]): Promise<void> {
    const { absent, space } = this.store;
    const wanted = chunks.filter((chunk) => absent.has(chunk));
    if (wanted.length === 0) return;
    if (wanted.reduce((sum, chunk) => sum + absent.lengthOf(chunk)!, 0) > space.available)
      throw new EpochfsError(
        'NO_SPACE',
        "the store's disk has no room for the remote's data",
        'free some space there',
      );
    if (!this.#directories.has(thread))
      this.#directories.set(thread, join(absent.incoming, String(this.#threads++)));
    const directory = this.#directories.get(thread)!;
    const download = thread.call('download', wanted, directory).then(async (written) => {
      await (this.store.outage ?? this.store.drain());
      absent.receive(directory, written);
    });
    for (const chunk of wanted) this.#underWay.set(chunk, download);
    await download.finally(() => {
      for (const chunk of wanted) if (this.#underWay.get(chunk) === download) this.#underWay.delete(chunk);
    });
    this.#failure = undefined;
    this.onProgress();
  }
}

import type { OutlineRecord } from '../../home/folder.js';
import type { ChunkId, Epoch, Ino, Reader, Store } from '../../store/index.js';
import { EpochfsError, isOutOfSpace, toEpochfsError } from '../../system/errors.js';
import { Requester } from '../../system/tasks.js';
import type { Arrivals } from '../../vfs/types.js';
import type { Fetcher } from './fetcher.js';
import { Filler } from './filler.js';
import type { Remote } from './remote.js';

export interface Outlining {
  store: Store;
  fetcher: Fetcher;
  remoteAt(url: string): Remote;
  /** Whether data is to be fetched before it is read. */
  prefetches(): boolean;
  /** Called once all names are on the disk, before anything may change. */
  onComplete(): void;
}

interface Attempt {
  filler: Filler;
  reader: Reader;
  all?: Promise<void>;
  failure?: Error;
}

/** The commands that the usual hints name would wait for the outline too. */
function explained(error: unknown): Error {
  if (isOutOfSpace(error)) return error as Error;
  const { code, message } = toEpochfsError(error);
  return new EpochfsError(
    code,
    `the clone is not complete: ${message}`,
    'mend that and run `epochfs pull`; or, since nothing in it can have been changed yet, run `epochfs unmount --forget` and clone again',
  );
}

/**
 * The first checkpoint of a large clone, while some of its directories are still empty. They are filled in that sealed epoch,
 * where all later ones see them. So nothing may read or change a directory before it has arrived.
 */
export class Outline implements Arrivals {
  readonly #arrived = new Set<Ino>();
  #attempt: Attempt | undefined;
  #isFilled = false;
  /** Set once the rule files are here too, and all is on the disk. */
  #isComplete = false;

  constructor(
    private readonly outlining: Outlining,
    private readonly record: OutlineRecord,
  ) {}

  /** The file data of the names that have yet to come. */
  get missingBytes(): number {
    const [{ epochs }, epoch] = [this.outlining.store, this.record.epoch as Epoch];
    return Math.max(this.record.bytes - (epochs.has(epoch) ? epochs.bytesAt(epoch) : 0), 0);
  }

  directory(ino: Ino): Promise<void> | undefined {
    if (this.#isFilled || this.#arrived.has(ino)) return undefined;
    return this.#trying(async ({ filler }) => {
      // Otherwise a later checkpoint has made it.
      const isOwn = this.outlining.store.view(this.record.epoch as Epoch).find(ino);
      if (isOwn) await filler.fillOne(ino);
      this.#arrived.add(ino);
    });
  }

  all(): Promise<void> | undefined {
    return this.#isComplete
      ? undefined
      : this.#trying((attempt) => (attempt.all ??= this.#complete(attempt)));
  }

  /** Whatever is under way fails, and the next request begins again. */
  stop(): void {
    this.#attempt?.reader.requester.leave();
    this.#attempt?.reader.close();
    this.#attempt = undefined;
  }

  async #complete({ filler, reader }: Attempt): Promise<void> {
    const { store, fetcher } = this.outlining;
    await filler.fillAll();
    this.#isFilled = true;
    await fetcher.fetch(filler.ruleChunks, reader.requester);
    await store.sync();
    reader.requester.check();
    this.outlining.onComplete();
    this.#isComplete = true;
    this.#attempt = undefined;
    reader.close();
  }

  async #trying(task: (attempt: Attempt) => Promise<void>): Promise<void> {
    const attempt = (this.#attempt ??= this.#begin());
    try {
      await task(attempt);
    } catch (error) {
      if (this.#attempt === attempt) this.stop();
      // The others that this has stopped fail for the same cause.
      throw (attempt.failure ??= explained(error));
    }
  }

  #begin(): Attempt {
    const [{ store, fetcher }, remote] = [this.outlining, this.outlining.remoteAt(this.record.url)];
    const reader = store.openReader(new Requester());
    const onChunks = (chunks: ChunkId[]): void =>
      void (this.outlining.prefetches() && fetcher.prefetch(chunks));
    try {
      return { reader, filler: new Filler(store, reader, remote, this.record, onChunks) };
    } catch (error) {
      reader.close();
      throw error;
    }
  }
}

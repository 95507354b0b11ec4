import { isDirectory } from '../../store/index.js';
import { type CString, requireAddon } from '../../system/addon.js';
import { type ByteString, toBuffer } from '../../system/bytes.js';
import type { HostDirectory } from './host.js';
import { HOST_LABEL } from './host-files.js';
import { changedAt, CLOCK_TICK_MS, type HostStat, parseStat, STATX_BYTES } from './host-stat.js';

/** All there is to a file with one name, no holes and no xattrs. */
export interface SmallFile {
  stat: HostStat;
  content: Buffer;
}

/** Without a `file`, it must be looked at when its turn comes, which also finds what is wrong with it. */
export interface Listed {
  name: ByteString;
  file?: SmallFile | undefined;
  isDirectory?: boolean;
}

const [BATCH_NAMES, BATCH_BYTES] = [64, 1 << 20];
const DIRECTORIES_AHEAD = 2;
/** Offsets in `preview`, of native/ahead.c. */
const [CONTENT_LENGTH, XATTRS_LENGTH, XATTRS] = [STATX_BYTES, STATX_BYTES + 4, STATX_BYTES + 8];
const PREVIEW_BYTES = XATTRS + 24;

function isPlain(stat: HostStat, readAfter: number): boolean {
  return stat.nlink === 1 && stat.allocated >= stat.size && changedAt(stat) < readAfter - CLOCK_TICK_MS;
}

function parse(names: ByteString[], data: Buffer, readAfter: number): Listed[] {
  const view = new DataView(data.buffer, data.byteOffset, data.length);
  let end = 0;
  return names.map((name): Listed => {
    const at = end;
    if (at === data.length) return { name };
    const stat = parseStat(view, at);
    const length = view.getInt32(at + CONTENT_LENGTH, true);
    const xattrsLength = view.getInt32(at + XATTRS_LENGTH, true);
    end += PREVIEW_BYTES + Math.max(length, 0);
    const hasNoXattrs =
      xattrsLength === 0 ||
      data.toString('latin1', at + XATTRS, at + XATTRS + xattrsLength) === `${HOST_LABEL}\0`;
    const isWhole = length === stat.size && hasNoXattrs && isPlain(stat, readAfter);
    const file = isWhole ? { stat, content: data.subarray(end - length, end) } : undefined;
    return { name, file, isDirectory: isDirectory(stat) };
  });
}

/**
 * A directory's entries, for an import. If all are new, other threads read its small files ahead of their turn,
 * and the first ones of its next subdirectories.
 */
export class Listing {
  readonly stat: HostStat;
  readonly names: ByteString[];
  #next: Promise<Listed[]> | undefined;
  /** The subdirectories of the present batch that are yet to be listed, and those that have been. */
  #upcoming: ByteString[] = [];
  readonly #below = new Map<ByteString, Promise<Listing | undefined>>();

  constructor(directory: HostDirectory, isNew: boolean) {
    this.stat = directory.stat('.')!;
    // A name that is removed and made again during the listing may come twice.
    this.names = [...new Set(directory.names())];
    if (isNew && !directory.isDeep) this.#next = this.#read(directory, 0);
  }

  /** Whether this is the directory that was listed, and it still has those names. */
  isOf(directory: HostDirectory): boolean {
    const now = directory.stat('.')!;
    return now.identity === this.stat.identity && changedAt(now) === changedAt(this.stat);
  }

  async *batches(directory: HostDirectory): AsyncGenerator<Listed[]> {
    if (!this.#next) yield this.names.map((name) => ({ name }));
    for (let done = 0; this.#next;) {
      const batch: Listed[] = await this.#next;
      this.#next = this.#read(directory, (done += batch.length));
      this.#upcoming = batch.filter((entry) => entry.isDirectory).map(({ name }) => name);
      this.#listAhead(directory);
      yield batch;
    }
  }

  /** The listing of a subdirectory, if it has been made ahead. Ask for each entry that is no small file. */
  below(directory: HostDirectory, name: ByteString): Promise<Listing | undefined> | undefined {
    const listing = this.#below.get(name);
    if (this.#below.delete(name)) this.#listAhead(directory);
    return listing;
  }

  #listAhead(directory: HostDirectory): void {
    for (const name of this.#upcoming.splice(0, DIRECTORIES_AHEAD - this.#below.size)) {
      const listing = directory.enter(name, (below) => new Listing(below, true));
      this.#below.set(
        name,
        listing.catch(() => undefined),
      );
    }
  }

  #read({ fd }: HostDirectory, from: number): Promise<Listed[]> | undefined {
    const [names, now] = [this.names.slice(from, from + BATCH_NAMES), Date.now()];
    if (names.length === 0) return undefined;
    const reading = requireAddon().readFiles(fd, toBuffer(`${names.join('\0')}\0`) as CString, BATCH_BYTES);
    if (typeof reading === 'number') return Promise.resolve(names.map((name) => ({ name })));
    return reading.then((data) => parse(names, data, now));
  }
}

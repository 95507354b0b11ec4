import { crc32 } from 'node:zlib';
import { tolerating } from '../system/errors.js';
import { emptyPage, type Page, type PageId, type PageWriter, put, scan } from './btree.js';
import type { Database } from './database.js';
import type { Extent } from './extents.js';
import { SEGMENT_SPAN, segmentOf } from './frames.js';
import type { Journal } from './journal.js';
import { type Counters, hex, layouts, pairKey, type Stream } from './layout.js';
import { PIECE_BYTES } from './records.js';
import { damaged, type Table } from './table.js';
import type { Ino } from './types.js';

/** The `length` bytes of a stream that end at `end` lie at this journal position. */
export type Piece = readonly [end: number, length: number, position: number, checksum: number];

/**
 * Each inode has a stream: all the bytes ever written to it, in the order written. Extents, which are
 * versioned, point into the stream; the stream, which is not, says where its bytes are. So consecutive
 * writes make one extent, and bytes can move without any epoch's records changing.
 */
export class Streams {
  readonly #streams: Table<Ino, Stream>;
  readonly #tenants: Table<string, true>;
  readonly #pages: PageWriter;
  readonly #scratch = Buffer.allocUnsafeSlow(PIECE_BYTES);

  constructor(
    database: Database,
    counters: Counters,
    private readonly journal: Journal,
  ) {
    this.#streams = database.table(layouts.streams);
    this.#tenants = database.table(layouts.tenants);
    this.#pages = pageWriter(database.table(layouts.streamPages), counters);
  }

  /** Begins the stream of a new inode, which spares its first write a search of the index. */
  begin(ino: Ino): void {
    this.#streams.put(ino, { length: 0, segment: 0, root: emptyPage() });
  }

  /** Adds the payload at `position` to the stream, and returns its address there. */
  append(ino: Ino, position: number, length: number, checksums: readonly number[]): number {
    const stream = this.#stream(ino);
    const address = stream.length;
    checksums.forEach((checksum, i) => {
      const start = i * PIECE_BYTES;
      const size = Math.min(PIECE_BYTES, length - start);
      put(this.#pages, stream.root, [
        address + start + size,
        size,
        position + start,
        checksum,
      ] satisfies Piece);
    });
    stream.length += length;
    if (stream.segment !== segmentOf(position)) {
      stream.segment = segmentOf(position);
      this.#tenants.put(pairKey(stream.segment, ino), true);
    }
    this.#streams.put(ino, stream);
    return address;
  }

  /** Starts the stream of `ino` as a copy of those parts of another that `extents` use. No data is copied. */
  clone(ino: Ino, source: Ino, extents: readonly Extent[]): void {
    const { length, root } = this.#stream(source);
    const stream: Stream = { length, segment: 0, root: emptyPage() };
    const pieces = new Set<Piece>();
    for (const [, size, address] of extents) {
      scan<Piece>(this.#pages, root, address, (piece) => pieces.add(piece) && piece[0] < address + size);
    }
    for (const piece of new Map([...pieces].map((piece) => [piece[0], piece])).values()) {
      put(this.#pages, stream.root, piece);
      this.#tenants.put(pairKey(segmentOf(piece[2]), ino), true);
    }
    this.#streams.put(ino, stream);
  }

  /** Fills `target` from `address` on. Throws rather than give a byte that fails its checksum. */
  read(ino: Ino, address: number, target: Buffer): void {
    let done = 0;
    scan<Piece>(this.#pages, this.#stream(ino).root, address, (piece) => {
      const [end, length] = piece;
      const skip = address + done - (end - length);
      if (skip < 0) return false;
      const count = Math.min(length - skip, target.length - done);
      if (count === length) this.#load(piece, target.subarray(done, done + length));
      else this.#load(piece, this.#scratch.subarray(0, length)).copy(target, done, skip, skip + count);
      done += count;
      return done < target.length;
    });
    if (done < target.length)
      throw damaged(`the index does not say where byte ${address + done} of inode ${ino} is`);
  }

  /** Throws unless the index says where each of these bytes is. Reads none of them. */
  locate(ino: Ino, address: number, length: number): void {
    let at = address;
    scan<Piece>(this.#pages, this.#stream(ino).root, address, ([end, size]) => {
      return end - size <= at && (at = end) < address + length;
    });
    if (at < address + length) throw damaged(`the index does not say where byte ${at} of inode ${ino} is`);
  }

  #load([, , position, checksum]: Piece, into: Buffer): Buffer {
    const [segment, offset] = [segmentOf(position), position % SEGMENT_SPAN];
    const whole = tolerating(['ENOENT'], () => this.journal.files.read(segment, offset, into));
    if (whole && crc32(into) === checksum) return into;
    throw damaged(
      `${into.length} bytes at offset ${offset} of journal segment ${hex(segment)} are ${whole ? 'damaged' : 'missing'}`,
    );
  }

  #stream(ino: Ino): Stream {
    const stream = this.#streams.get(ino);
    if (!stream) throw damaged(`the index lacks the stream of inode ${ino}`);
    return stream;
  }
}

function pageWriter(table: Table<PageId, Page>, counters: Counters): PageWriter {
  const read = (id: PageId): Page => {
    const page = table.get(id);
    if (!page) throw damaged(`the index lacks stream page ${id}`);
    return page;
  };
  return {
    read,
    edit(id) {
      const page = read(id);
      table.put(id, page);
      return page;
    },
    create(page) {
      table.put(counters.nextPage, page);
      return counters.nextPage++;
    },
    drop: (id) => table.delete(id),
  };
}
